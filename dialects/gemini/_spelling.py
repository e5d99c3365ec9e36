"""Protobuf's JSON has two spellings: a field's name may be in snake_case, and an enum a number.

Clients read one or both, so a call could pass a policy unseen. Clean events have the API's own.
"""

from typing import Any, Final

from dialects._base.state import State
from dialects._json.values import Json, count

# The names in google-genai's types for a reply. A field that we do not know stays as it came.
_SNAKE_CASE = """
audio_metadata audio_transcription author_attribution automatic_function_calling_history
avg_logprobs block_reason block_reason_message bool_value cache_tokens_details
cached_content_token_count candidates_token_count candidates_tokens_details chosen_candidates
chunk_id citation_metadata citation_sources code_execution_result confidence_scores
content_layers continuation_token create_time custom_metadata display_name distance_meters
document_metadata document_name encoded_polyline end_index end_offset end_page executable_code
file_data file_id file_search_store file_uri finish_message finish_reason first_page
flag_content_uri function_call function_response google_maps_uri
google_maps_widget_context_token google_search_dynamic_retrieval_score grounding_chunk_indices
grounding_chunks grounding_metadata grounding_supports image_metadata image_search_queries
image_uri inline_data json_path language_code last_page log_probability log_probability_sum
logprobs_result media_id media_processing media_resolution mime_type model_stage model_status
model_version null_value num_tokens number_value numeric_value overwritten_threshold page_number
page_span part_index part_metadata partial_args photo_uri place_answer_sources place_id
probability_score prompt_feedback prompt_token_count prompt_tokens_details publication_date
rag_chunk reference_type relative_publish_time_description rendered_content rendered_parts
response_id retirement_time retrieval_metadata retrieval_queries retrieved_context retrieved_url
review_id review_snippet review_snippets safety_ratings sdk_blob search_entry_point service_tier
severity_score sheet_index source_flagging_uris source_id source_uri speaker_label
speech_metadata spreadsheet_metadata start_index start_offset start_page string_list_value
string_value thought_signature thoughts_token_count token_count token_id tool_call tool_name
tool_response tool_type tool_use_prompt_token_count tool_use_prompt_tokens_details
top_candidates total_token_count traffic_type url_context_metadata url_metadata
url_retrieval_status usage_metadata video_metadata visible_cells web_search_queries
will_continue
"""
_NAMES: Final = {
    name: name.partition("_")[0] + name.partition("_")[2].title().replace("_", "")
    for name in _SNAKE_CASE.split()
}
# What is under these is a tool's or the caller's own JSON.
_FREE_FORM = ("args", "response", "partMetadata", "parsed")

# Each enum's prefix, and its names from 0. Where a name is not known, clients get the digits.
_ENUMS: Final = {
    # By the Gemini API's numbers. Vertex's differ from 6 on, among the filters and faults.
    "finishReason": (
        "",
        """FINISH_REASON_UNSPECIFIED STOP MAX_TOKENS SAFETY RECITATION OTHER LANGUAGE BLOCKLIST
        PROHIBITED_CONTENT SPII MALFORMED_FUNCTION_CALL IMAGE_SAFETY UNEXPECTED_TOOL_CALL
        TOO_MANY_TOOL_CALLS IMAGE_PROHIBITED_CONTENT IMAGE_OTHER NO_IMAGE IMAGE_RECITATION""",
    ),
    "blockReason": (
        "",
        "BLOCK_REASON_UNSPECIFIED SAFETY OTHER BLOCKLIST PROHIBITED_CONTENT IMAGE_SAFETY",
    ),
    # Vertex counts these from 1, and the Gemini API from 7.
    "category": (
        "HARM_CATEGORY_",
        """UNSPECIFIED HATE_SPEECH DANGEROUS_CONTENT HARASSMENT SEXUALLY_EXPLICIT CIVIC_INTEGRITY
        JAILBREAK HARASSMENT HATE_SPEECH SEXUALLY_EXPLICIT DANGEROUS_CONTENT CIVIC_INTEGRITY""",
    ),
    "probability": ("", "HARM_PROBABILITY_UNSPECIFIED NEGLIGIBLE LOW MEDIUM HIGH"),
    "severity": ("HARM_SEVERITY_", "UNSPECIFIED NEGLIGIBLE LOW MEDIUM HIGH"),
    "modality": ("", "MODALITY_UNSPECIFIED TEXT IMAGE VIDEO AUDIO DOCUMENT"),
    "trafficType": ("", "TRAFFIC_TYPE_UNSPECIFIED ON_DEMAND PROVISIONED_THROUGHPUT"),
    "language": ("", "LANGUAGE_UNSPECIFIED PYTHON"),
    "outcome": ("OUTCOME_", "UNSPECIFIED OK FAILED DEADLINE_EXCEEDED"),
    "urlRetrievalStatus": ("URL_RETRIEVAL_STATUS_", "UNSPECIFIED SUCCESS ERROR PAYWALL UNSAFE"),
    **dict.fromkeys(("overwrittenThreshold", "serviceTier", "modelStage", "toolType"), ("", "")),
}
_SUSPECT = frozenset((*_NAMES, *_ENUMS))
_CONTAINERS = (dict, list)


def respell(state: State, holder: Json) -> None:
    """Mend an object and all that is in it, in place."""
    if not _SUSPECT.isdisjoint(holder):
        _respell_fields(state, holder)
    for key, value in holder.items():
        if type(value) in _CONTAINERS and key not in _FREE_FORM:
            for child in value if type(value) is list else (value,):
                if type(child) is dict:
                    respell(state, child)


def looks_usual(entry: Json) -> bool:
    """Judge a candidate's fields by their first level, since grounding and logprobs are large.

    A server spells all its fields and enums one way. Parts are checked one by one all the same.
    """
    for key, value in entry.items():
        first = value[0] if value and type(value) is list else value
        if key in _NAMES or key == "urlContextMetadata":  # whose only enum is further down
            return False
        if type(first) is dict:
            if type(first.get("category")) is int or not _NAMES.keys().isdisjoint(first):
                return False
    return True


def _respell_fields(state: State, holder: Json) -> None:
    if not _NAMES.keys().isdisjoint(holder):
        state.mended("snake-case")
        fields: dict[str, Any] = {}
        for key, value in holder.items():
            name = _NAMES.get(key, key)
            if fields.get(name) is None:
                fields[name] = value
            elif value not in (None, fields[name]):
                state.lost("wrong-type", f"{name} has another value in snake_case")
        holder.clear()
        holder.update(fields)
    for key, value in holder.items():
        if key in _ENUMS and (number := count(value)) is not None:
            state.mended("enum-number", key)
            prefix, names = _ENUMS[key][0], _ENUMS[key][1].split()
            unknown = "OTHER" if key.endswith("Reason") else str(number)
            holder[key] = prefix + names[number] if number < len(names) else unknown

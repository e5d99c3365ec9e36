"""Convert SmolLM2-135M-Instruct for llama-server, without torch."""

import json
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def convert(target, downloads):
    def read(name):
        return Path(hf_hub_download(MODEL, name, cache_dir=downloads)).read_bytes()

    config = json.loads(read("config.json"))
    writer = gguf.GGUFWriter(target, "llama")
    _add_architecture(writer, config)
    _add_tokenizer(writer, config, json.loads(read("tokenizer.json")))
    writer.add_chat_template(json.loads(read("tokenizer_config.json"))["chat_template"])
    _add_tensors(writer, config, read("model.safetensors"))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _add_architecture(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])


def _add_tokenizer(writer, config, tokenizer):
    numbers, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(numbers, key=numbers.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([int(kinds.CONTROL if t in special else kinds.NORMAL) for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_tensors(writer, config, safetensors):
    base = 8 + int.from_bytes(safetensors[:8], "little")
    tensors = json.loads(safetensors[8:base])
    tensors.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    rotary = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors.items():
        assert tensor["dtype"] == "BF16"
        start, end = (base + offset for offset in tensor["data_offsets"])
        bits = np.frombuffer(safetensors[start:end], "<u2").astype("<u4") << 16
        values = bits.view("<f4").reshape(tensor["shape"])
        if heads := rotary.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
            halves = values.reshape(heads, 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        values = values if values.ndim == 1 else values.astype("f2")
        writer.add_tensor(names.get_name(name, try_suffixes=(".weight",)), values)

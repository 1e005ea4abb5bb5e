"""Tiny random models of every supported family, saved as ordinary Hugging Face folders."""

import csv
import string
from importlib.resources import files

import torch
import transformers as hf
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

_ROWS = list(csv.DictReader((files("noneof.demo") / "messages.csv").read_text().splitlines()))
TEXTS, LABELS = [row["text"] for row in _ROWS], [row["label"] for row in _ROWS]

LAYERS, HEADS, WIDTH = 2, 4, 48
TEXT = [
    "bert", "roberta", "xlm-roberta", "distilbert", "mpnet", "deberta-v2", "modernbert", "gpt2", "llama",
]  # fmt: skip
IMAGE, SPEECH = ["vit", "dinov2", "beit"], ["wav2vec2", "whisper"]
TOWERS = ["clip", "siglip"]
JOINT = ["layoutlm", "layoutlmv3", "lilt"]
FAMILIES = TEXT + IMAGE + SPEECH + JOINT

_SIZES = {
    "hidden_size": WIDTH,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": HEADS,
    "intermediate_size": 64,
    "initializer_range": 0.1,
}
_PICTURE = {"image_size": 32, "patch_size": 8}
_OWN = {
    "distilbert": {"hidden_dim": 64},
    "deberta-v2": {
        "pooler_hidden_size": WIDTH,
        "relative_attention": True,
        "pos_att_type": ["c2p"],
    },
    "llama": {"num_key_value_heads": 2},
    "electra": {"embedding_size": WIDTH},
    "vit": _PICTURE,
    "dinov2": _PICTURE,
    "beit": _PICTURE,
    "wav2vec2": {
        "conv_dim": [16, 16],
        "conv_stride": [20, 16],
        "conv_kernel": [20, 16],
        "num_conv_pos_embeddings": 8,
        "num_conv_pos_embedding_groups": 2,
    },
    "whisper": {
        "encoder_ffn_dim": 64,
        "decoder_layers": 1,
        "decoder_attention_heads": HEADS,
        "decoder_ffn_dim": 16,
        "vocab_size": 8,
        "decoder_start_token_id": 2,
        "begin_suppress_tokens": None,
        "init_std": 0.2,
    },
    "layoutlmv3": {"coordinate_size": 8, "shape_size": 8},
    "lilt": {"channel_shrink_ratio": 2},
}


def word_tokenizer(special=True):
    words = sorted({word for text in TEXTS for word in text.lower().split() if word.isalpha()})
    letters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["[UNK]", "[PAD]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    vocabulary = {token: n for n, token in enumerate(dict.fromkeys(tokens + words))}
    core = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    core.normalizer, core.pre_tokenizer = (
        normalizers.BertNormalizer(),
        pre_tokenizers.BertPreTokenizer(),
    )
    if not special:
        return hf.PreTrainedTokenizerFast(
            tokenizer_object=core, unk_token="[UNK]", eos_token="[PAD]"
        )
    core.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    names = {f"{name}_token": f"[{name.upper()}]" for name in ("unk", "pad", "cls", "sep", "mask")}
    return hf.PreTrainedTokenizerFast(tokenizer_object=core, **names)


def byte_tokenizer():
    tokens = [
        "<s>",
        "<pad>",
        "</s>",
        "<unk>",
        "<mask>",
        *sorted(pre_tokenizers.ByteLevel.alphabet()),
    ]
    return hf.LayoutLMv3Tokenizer(vocab={token: n for n, token in enumerate(tokens)}, merges=[])


def make(family, folder, labels=None, **changes):
    """With `labels`, the model has a classification head."""
    torch.manual_seed(0)
    if family in TOWERS:
        sizes = {k: v for k, v in _SIZES.items() if k != "initializer_range"}
        both = hf.AutoConfig.for_model(
            family, vision_config=sizes | _PICTURE, text_config=sizes | {"vocab_size": 8}
        )
        hf.AutoModel.from_config(both).save_pretrained(folder)
        hf.ViTImageProcessorPil(size={"height": 32, "width": 32}).save_pretrained(folder)
        return str(folder)
    options = (
        _SIZES | _OWN.get(family, {}) | {"pad_token_id": 1, "bos_token_id": 2, "eos_token_id": 3}
    )
    parts = []
    if family in IMAGE:
        parts.append(hf.ViTImageProcessorPil(size={"height": 32, "width": 32}))
    elif family in SPEECH:
        parts.append(
            hf.WhisperFeatureExtractor() if family == "whisper" else hf.Wav2Vec2FeatureExtractor()
        )
    else:
        by_bytes = family in ("layoutlmv3", "lilt")
        parts.append(
            byte_tokenizer() if by_bytes else word_tokenizer(family not in ("gpt2", "llama"))
        )
        options |= {"vocab_size": len(parts[0]), "max_position_embeddings": 66}
        if family == "layoutlmv3":
            parts.append(hf.LayoutLMv3ImageProcessorPil(apply_ocr=False))
    if labels:
        options["id2label"] = dict(enumerate(labels))
    task = "Image" if family in IMAGE else "Audio" if family in SPEECH else "Sequence"
    auto = getattr(hf, f"AutoModelFor{task}Classification") if labels else hf.AutoModel
    for part in (auto.from_config(hf.AutoConfig.for_model(family, **options | changes)), *parts):
        part.save_pretrained(folder)
    return str(folder)

"""Every family, on a tiny random model, against transformers run plainly."""

import numpy as np
import pytest
import torch
import transformers as hf
from safetensors.numpy import load_file
from torch.overrides import TorchFunctionMode

from noneof import Detector, NoneofError
from noneof.detector.config.choices import Choices
from noneof.detector.encoding.passes import PLAIN, Pass
from noneof.detector.encoding.preprocess.windows import collate
from noneof.detector.encoding.torch.dropout import DROPS_BY_ROW
from noneof.detector.encoding.transformer_encoder import TransformerEncoder
from noneof.support.cache import Cache
from tests import samples, tiny

SHORT, LONG = "where is my parcel", "I returned the saddle two weeks ago and have had no refund"
GATES = np.array([[0, 1, 1, 1], [1, 0.4, 0, 1]])


def open_transformer(folder, family, **settings):
    kind = "pictures" if family in tiny.IMAGE else "speech" if family in tiny.SPEECH else "text"
    kind = "documents" if family in tiny.JOINT else kind
    config = Choices(None, {"model": folder, **settings}).config()
    (transformer,) = TransformerEncoder.open(
        config.views[0], kind, config, "cpu"
    ).transformers.values()
    return transformer


def units(family):
    if family in tiny.IMAGE:
        return [samples.noise_image(0), samples.noise_image(1)]
    if family in tiny.SPEECH:
        return [samples.tone(300), samples.tone(900, 0.7)]
    return [samples.page(SHORT), samples.page(LONG, 1)] if family in tiny.JOINT else [SHORT, LONG]


class ScaleAfterSoftmax(TorchFunctionMode):
    """The paper's definition: multiply each head's attention weights, after the softmax."""

    def __init__(self, gates, per_layer):
        super().__init__()
        self.rows = iter(torch.tensor(gates).float().repeat_interleave(per_layer, dim=0))

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if function.__name__ == "softmax" and result.ndim == 4:
            return result * next(self.rows)[:, None, None]
        return result


def reference(folder, family, transformer, unit, gates):
    """Each layer's token states for one unpadded input, under eager attention."""
    model = hf.AutoModel.from_pretrained(folder, attn_implementation="eager").eval()
    if family == "whisper":
        # An encoder that is built for a clip of just this length, with the same weights.
        model.config.max_source_positions = positions = len(unit) // 320
        weights, model = model.encoder.state_dict(), type(model.encoder)(model.config).eval()
        weights["embed_positions.weight"] = weights["embed_positions.weight"][:positions]
        model.load_state_dict(weights)
    batch = collate(transformer.preprocess([unit])[0].windows, 1)
    inputs = {name: torch.from_numpy(array) for name, array in batch.items() if name != "lengths"}
    # LiLT has a second softmax in each layer, for its layout stream.
    with torch.no_grad(), ScaleAfterSoftmax(gates, 2 if family == "lilt" else 1) as mode:
        output = model(**inputs, output_hidden_states=True)
    assert next(mode.rows, None) is None
    last = output.hidden_states[-1] if family == "beit" else output.last_hidden_state
    return torch.cat([*output.hidden_states[1:-1], last]).numpy()


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_gates_equal_scaling_the_attention_weights_and_padding_is_not_pooled(model, family):
    transformer = open_transformer(model(family), family)
    encoded = transformer.encode(
        transformer.preprocess(units(family)), Pass({transformer.modality: GATES})
    )
    for row, unit in enumerate(units(family)):
        states = reference(model(family), family, transformer, unit, GATES)
        summary = states[:, -1] if family in ("gpt2", "llama") else states[:, 0]
        np.testing.assert_allclose(encoded["cls"][row], summary, atol=3e-4, rtol=1e-4)
        np.testing.assert_allclose(encoded["mean"][row], states.mean(axis=1), atol=3e-4, rtol=1e-4)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_passes_change_the_features_but_never_the_model(model, family):
    transformer = open_transformer(model(family), family)
    model_inputs, modules = (
        transformer.preprocess(units(family)),
        list(transformer.network.modules()),
    )

    def state():
        simple = [
            {k: v for k, v in vars(m).items() if isinstance(v, bool | float)} for m in modules
        ]
        return simple, [len(module._forward_pre_hooks) for module in modules]

    plain, before = transformer.encode(model_inputs, PLAIN)["mean"], state()
    ones = Pass({transformer.modality: np.ones((tiny.LAYERS, tiny.HEADS))})
    np.testing.assert_array_equal(transformer.encode(model_inputs, ones)["mean"], plain)
    for run in (Pass({transformer.modality: GATES}), Pass(dropout=0.3), Pass(input_rate=0.5)):
        changed = transformer.encode(model_inputs, run)["mean"]
        assert np.abs(changed - plain).max() > 1e-3
        np.testing.assert_allclose(
            transformer.encode(model_inputs[1:], run)["mean"], changed[1:], atol=2e-4
        )
    np.testing.assert_array_equal(transformer.encode(model_inputs, PLAIN)["mean"], plain)
    assert state() == before


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_head_input_gives_the_logits(model, family):
    transformer = open_transformer(model(family, ("a", "b", "c")), family)
    encoded = transformer.encode(transformer.preprocess(units(family)), PLAIN)
    weight, bias = transformer.classifier_head
    np.testing.assert_allclose(
        encoded["head_input"] @ weight.T + bias, encoded["logits"], atol=1e-4
    )
    alone = transformer.encode(transformer.preprocess(units(family)[:1]), PLAIN)
    np.testing.assert_allclose(alone["logits"], encoded["logits"][:1], atol=2e-4)


@pytest.mark.parametrize("family", ["gpt2", "llama", "modernbert", "vit", "wav2vec2"])
def test_dropout_reaches_the_attention_weights(model, family):
    transformer, rates = open_transformer(model(family), family), []

    class Watch(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            if function.__name__ == "scaled_dot_product_attention":
                rates.append(kwargs["dropout_p"])
            return function(*args, **(kwargs or {}))

    before = torch.get_rng_state()
    with Watch():
        transformer.encode(transformer.preprocess(units(family)[:1]), Pass(dropout=0.35))
    assert rates == [0.35] * tiny.LAYERS
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("family", sorted(DROPS_BY_ROW))
def test_dropout_in_a_batch_equals_training_mode_on_each_text_alone(model, family):
    texts = [SHORT, " ".join(reversed(SHORT.split())), LONG]
    transformer, before, sizes = open_transformer(model(family), family), torch.get_rng_state(), []
    model_inputs = transformer.preprocess(texts)
    with transformer.network.register_forward_hook(
        lambda _, __, out: sizes.append(len(out["cls"]))
    ):
        encoded = transformer.encode(model_inputs, Pass(dropout=0.35, seed=3))
    assert max(sizes) > 1
    assert torch.equal(torch.get_rng_state(), before)
    plain = hf.AutoModel.from_pretrained(model(family)).train()
    for module in plain.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.35
    for row, unit in enumerate(model_inputs):
        torch.manual_seed(unit.windows[0].seed(3))
        with torch.no_grad():
            states = plain(torch.tensor(unit.windows[0].inputs["input_ids"])[None])[0]
        np.testing.assert_allclose(encoded["mean"][row, -1], states[0].mean(dim=0), atol=3e-4)


def test_an_unknown_family_works_unmasked_and_refuses_masks(model):
    detector = Detector(model=model("electra")).fit(tiny.TEXTS, tiny.LABELS)
    assert detector.predict(tiny.TEXTS[0])[0].status == "known"
    with pytest.raises(NoneofError, match="does not know the model family 'electra'"):
        Detector(model=model("electra"), passes="ahm").fit(tiny.TEXTS, tiny.LABELS)


def test_layoutlmv3_is_fed_as_its_own_processor_feeds_it(model):
    transformer, page = open_transformer(model("layoutlmv3"), "layoutlmv3"), samples.page(SHORT)
    processor = hf.LayoutLMv3Processor.from_pretrained(model("layoutlmv3"))
    expected = processor(page.image, page.words.texts, boxes=list(map(list, page.words.boxes)))
    (window,) = transformer.preprocess([page])[0].windows
    assert window.inputs["input_ids"].tolist() == expected["input_ids"]
    assert window.inputs["bbox"].tolist() == expected["bbox"]
    np.testing.assert_allclose(
        window.inputs["pixel_values"], expected["pixel_values"][0], atol=1e-5
    )
    states = reference(model("layoutlmv3"), "layoutlmv3", transformer, page, GATES)
    assert states.shape[1] == window.length + 197


def test_line_boxes_are_shared_by_the_words_of_a_line(model):
    transformer = open_transformer(model("lilt"), "lilt", documents={"boxes": "line"})
    (window,) = transformer.preprocess([samples.page("a b c d e f g h i j")])[0].windows
    assert set(map(tuple, window.inputs["bbox"][1:-1].tolist())) == {
        (0, 0, 790, 40),
        (0, 50, 190, 90),
    }


def test_windows_are_averaged_by_length_up_to_the_cap(model):
    transformer = open_transformer(model(), "bert", text={"window": 10, "max_windows": 2})
    first, second = "my order has not arrived where is it", "my password"
    model_inputs = transformer.preprocess(
        [first, second, f"{first} {second}", f"{first} {first}", f"{first} {first} my"]
    )
    assert [unit.truncated for unit in model_inputs] == [False, False, False, False, True]
    mean = transformer.encode(model_inputs, PLAIN)["mean"]
    np.testing.assert_allclose(mean[2], (10 * mean[0] + 4 * mean[1]) / 14, atol=1e-5)
    np.testing.assert_allclose(mean[4], mean[0], atol=1e-5)


@pytest.mark.parametrize("family", tiny.TOWERS)
def test_a_clip_style_model_lends_its_image_tower_under_masks(model, family, tmp_path):
    transformer, pictures = open_transformer(model(family), "vit"), units("vit")
    model_inputs, masked = transformer.preprocess(pictures), Pass({"image": GATES})
    pixels = torch.from_numpy(
        collate([each.windows[0] for each in model_inputs], 1)["pixel_values"]
    )
    tower = hf.AutoModel.from_pretrained(model(family), attn_implementation="eager").vision_model
    with torch.no_grad(), ScaleAfterSoftmax(GATES, 1):
        expected = tower.eval()(pixel_values=pixels)
    transformer.fix_passes([masked], pictures[0], Cache(enabled=False))
    found = transformer.encode(model_inputs, masked)
    summary = expected.pooler_output if family == "siglip" else expected.last_hidden_state[:, 0]
    np.testing.assert_allclose(found["cls"][:, -1], summary, atol=3e-4)
    np.testing.assert_allclose(
        found["mean"][:, -1], expected.last_hidden_state.mean(dim=1), atol=3e-4
    )
    transformer.save(tmp_path)
    assert transformer.runtime == "onnx"
    assert not any("text" in name for name in load_file(tmp_path / "model.safetensors"))

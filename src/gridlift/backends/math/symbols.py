"""The LaTeX of the characters in an equation."""

import re
import unicodedata
from functools import lru_cache

from gridlift.datamodel.lazy_pattern import compile_lazily


def _parse_commands(pairs: str) -> dict[str, str]:
    """Parse `pairs`, each a character followed by a command name. Each command ends with a space."""
    return {pair[0]: f"\\{pair[1:]} " for pair in pairs.split()}


_COMMANDS = _parse_commands(
    "±pm ∓mp ×times ÷div ·cdot ⋅cdot ∙cdot ∘circ ⊕oplus ⊗otimes <lt >gt ≤leq ≥geq ⩽leq ⩾geq ≠neq ≈approx ≡equiv ∼sim "
    "~sim ≃simeq ≅cong ∝propto ≪ll ≫gg ∈in ∉notin ⊂subset ⊃supset ⊆subseteq ⊇supseteq ∪cup ∩cap ∅emptyset ∀forall "
    "∃exists ¬neg ∧wedge ∨vee →rightarrow ←leftarrow ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↦mapsto "
    "⇌rightleftharpoons ↑uparrow ↓downarrow ∞infty ∂partial ∇nabla ∑sum ∏prod ∐coprod ∫int ∬iint ∭iiint ∮oint ⋃bigcup "
    "⋂bigcap ⋀bigwedge ⋁bigvee …ldots ⋯cdots ⋮vdots ⋱ddots ∠angle ⊥perp ∥parallel ∣mid ∴therefore ∵because ℏhbar ℓell "
    "⟨langle ⟩rangle 〈langle 〉rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ‖Vert √surd †dagger \\backslash ∖setminus ∆Delta "
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa λlambda μmu µmu νnu ξxi "
    "πpi ρrho σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi "
    "ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega"
) | {"−": "-", "–": "-", "∗": "*", "′": "'", "″": "''", "°": "{}^{\\circ}", "^": "\\hat{}", "`": "\\grave{}"}
_COMMANDS |= {character: "\\" + character for character in "#$%&_{}"}
ACCENT_COMMANDS = _parse_commands(
    "^hat ˆhat \u0302hat ~tilde ˜tilde \u0303tilde ¯overline ‾overline ―overline \u0304bar \u0305overline ˙dot "
    "\u0307dot ¨ddot \u0308ddot \u20dbdddot ˇcheck \u030ccheck ˘breve \u0306breve ´acute \u0301acute \u0300grave →vec "
    "\u20d7vec ⏞overbrace"
)
UNDER_ACCENT_COMMANDS = _parse_commands("_underline ¯underline ‾underline ―underline \u0332underline ⏟underbrace")
FUNCTION_NAMES = frozenset(
    "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh coth log ln lg exp lim max min sup inf det dim gcd "  # noqa: SIM905
    "arg deg ker Pr".split()
)
# A word in the Unicode name of a styled letter, or in a MathML `mathvariant`, and its LaTeX font.
_FONT_COMMANDS = {"DOUBLE-STRUCK": "mathbb", "SCRIPT": "mathcal", "FRAKTUR": "mathfrak", "BOLD": "boldsymbol"}
# Letters that have no glyph in a math font, such as Cyrillic and Chinese, and other text.
_TEXT_RUN = compile_lazily(r"((?:(?![\u2100-\u214f])[^\W\x00-\u03ff\U0001d400-\U0001d7ff])+)")
_UNSAFE_IN_TEXT = compile_lazily(r"([\\^~<>`$])")
_WHITE_SPACE = compile_lazily(r"\s+")


def translate_math(text: str) -> str:
    """Return the LaTeX that displays the characters of `text` in math mode."""
    parts = _TEXT_RUN.split(_WHITE_SPACE.sub(" ", text))
    return "".join(
        translate_text(part) if index % 2 else "".join(map(_translate_character, part))
        for index, part in enumerate(parts)
    )


def translate_text(text: str) -> str:
    """Return the LaTeX that displays `text` upright, with its spaces."""
    parts = _UNSAFE_IN_TEXT.split(_WHITE_SPACE.sub(" ", text))
    return "".join(
        _COMMANDS[part] if index % 2 else part and "\\text{" + re.sub(r"[#%&_{}]", r"\\\g<0>", part) + "}"
        for index, part in enumerate(parts)
    )


def apply_font(latex: str, font_name: str) -> str:
    command = next((command for word, command in _FONT_COMMANDS.items() if word in font_name.upper()), None)
    return f"\\{command}{{{latex}}}" if command else latex


def normalize_letters(text: str) -> str:
    """Replace the styled letters and digits of `text`, such as `𝑥`, with the plain ones that a search would use."""
    return "".join(unicodedata.normalize("NFKC", c) if "\U0001d400" <= c <= "\U0001d7ff" else c for c in text)


@lru_cache(maxsize=1024)
def _translate_character(character: str) -> str:
    if character not in _COMMANDS and unicodedata.decomposition(character).startswith("<font>"):
        letter = unicodedata.normalize("NFKC", character)
        return apply_font(_COMMANDS.get(letter, letter), unicodedata.name(character))
    return _COMMANDS.get(character, character)

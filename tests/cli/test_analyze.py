"""What `rlrun analyze` says of a task, with no learning."""

from pathlib import Path

TWO_STATES = """
gamma: 0.9
start: {a: 1}
transitions: [[a, left, 1, a, 0], [a, right, 1, b, 0], [b, left, 1, a, 0], [b, right, 1, b, 1]]
behavior_policy: {a: {left: 0.5, right: 0.5}, b: {left: 0.5, right: 0.5}}
target_policy: {a: {right: 1}, b: {right: 1}}
features: {a: [1], b: [2]}
"""


def test_analysis_says_why_td_diverges_on_baird(cli):
    text = cli("analyze", "task=baird")
    lines = {line.split()[0]: line for line in text.splitlines() if "fixed point" in line}
    assert "unstable" in lines["TD(0)"]
    assert " stable" in lines["ETD(0)"]
    assert "Why TD(0) diverges" in text
    assert "growth factor is 6.86" in " ".join(text.split())  # 7γ², since ρ = 7 on one step in 7


def test_on_policy_td_is_stable_and_its_follow_on_trace_finite(cli):
    text = cli("analyze", "task=boyan")
    assert "unstable" not in text
    assert "has finite variance" in text


def test_an_update_whose_terms_cancel_has_no_fixed_point(cli):
    """GEM's emphasis is ux, so GEM-ETD's A is u(9 − 10γ)/2, which is 0. Its b is not."""
    Path("two.yaml").write_text(TWO_STATES, encoding="utf-8")
    text = " ".join(cli("analyze", "task=file", "task.path=two.yaml").split())
    assert "GEM-ETD(gem_beta=0) fixed point none neutral" in text

"""What `rlrun analyze` says of a task, with no learning."""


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

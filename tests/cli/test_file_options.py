import numpy as np

from tests.support.commands import Commands

HERTZ = np.array([4.077, 25.55, 71.51, 140.1, 231.5, 345.65])


def test_one_harmless_line_says_how_a_file_was_read(tmp_path):
    cli = Commands(tmp_path)
    cli.calibrate(HERTZ)
    path = tmp_path / "a\x1b[2J.csv"
    path.write_text("when,Probe,f1,f2,f3,no\x1b[1mte\n01/02/2027,68,4.07700,25.5500,71.5100,x\n")
    assert "--date-order dmy or mdy" in cli.error("locate", path)
    result = cli.run("locate", path, "--json", "--date-order", "dmy", "--column", "Probe=temp_f")
    assert '"2027-02-01T00:00:00Z"' in result.stdout
    assert result.stderr == (
        f"{tmp_path}/a\\x1b[2J.csv: 1 reading; modes from f1, f2, f3; time from when; "
        "temperature from temp_f converted to Celsius; left out no\\x1b[1mte\n"
    )


def test_an_error_about_a_file_says_how_it_was_read(tmp_path):
    path = tmp_path / "flat.csv"
    path.write_text("".join(f"{2 * k},1.0\n" for k in range(500)))
    assert "(read as 500 samples at 500 Hz; time from column 1" in Commands(tmp_path).error(
        "modes", path
    )
    assert "is not OLD=NEW" in Commands(tmp_path).error("modes", path, "--column", "time")

// After https://github.com/tui-cs/Terminal.Gui/issues/4734: a running terminal application builds up an ever longer chain of StringBuilder chunks.
// Cause: managed ScreenOutput.driver lastOutput
using System.Text;

class TerminalDriver {
    readonly char[,] cells = new char[50, 160];
    readonly StringBuilder lastOutput = new StringBuilder();

    public void Redraw(int frame) {
        if (Case.Fixed) lastOutput.Clear();
        for (int row = 0; row < cells.GetLength(0); row++) {
            lastOutput.Append("\u001b[").Append(row + 1).Append(";1H");
            for (int column = 0; column < cells.GetLength(1); column++)
                lastOutput.Append(cells[row, column] = (char)('a' + (frame + column) % 26));
        }
    }
}

static class ScreenOutput {
    static readonly TerminalDriver driver = new TerminalDriver();
    static void Main() => Case.Rounds(driver.Redraw);
}

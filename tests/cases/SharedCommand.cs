// After https://github.com/xamarin/Xamarin.Forms/issues/3566: a long-lived command's event keeps every closed page that had a button bound to it.
// Cause: managed SharedCommand.model CanExecuteChanged
using System;
using System.Collections.Generic;

class Command {
    readonly List<WeakReference<Button>> weakListeners = new List<WeakReference<Button>>();
    public event EventHandler CanExecuteChanged;

    public void Bind(Button button) {
        if (Case.Fixed) weakListeners.Add(new WeakReference<Button>(button));
        else CanExecuteChanged += button.Refresh;
    }
    public void Raise() {
        CanExecuteChanged?.Invoke(this, EventArgs.Empty);
        Button button;
        weakListeners.RemoveAll(listener => !listener.TryGetTarget(out button));
        foreach (var listener in weakListeners)
            if (listener.TryGetTarget(out button)) button.Refresh(this, EventArgs.Empty);
    }
}
class ViewModel { public readonly Command Save = new Command(); }
class View { public Page Parent; public string Text; public double[] Layout = new double[16]; }
class Button : View { public bool Enabled; public void Refresh(object sender, EventArgs e) => Enabled = !Enabled; }
class Page { public readonly List<View> Children = new List<View>(); }

static class SharedCommand {
    static readonly ViewModel model = new ViewModel();
    static readonly Stack<Page> navigation = new Stack<Page>();

    static Page BuildPage(int n) {
        var page = new Page();
        for (int i = 0; i < 60; i++) page.Children.Add(new View { Parent = page, Text = $"row {i} of order {n}" });
        var save = new Button { Parent = page, Text = "Save" };
        page.Children.Add(save);
        model.Save.Bind(save);
        return page;
    }
    static void Main() => Case.Rounds(round => {
        navigation.Push(BuildPage(round));
        if (navigation.Count == 5) while (navigation.Count > 1) navigation.Pop();
        model.Save.Raise();
    });
}

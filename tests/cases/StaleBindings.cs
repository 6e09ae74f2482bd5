// After https://github.com/xamarin/Xamarin.Forms/pull/279: a view is collected, but its bindings last as long as the view model they listen to.
// Here a ConditionalWeakTable attaches the bindings to the view model.
// Cause: managed Binding Attach
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

class Profile { public string City = "Lyon"; }
class Label { public string Text; public byte[] Glyphs = new byte[2000]; }
class Binding { public WeakReference<Label> Target; public string[] Path; }

static class StaleBindings {
    static readonly ConditionalWeakTable<Profile, List<Binding>> listeners = new ConditionalWeakTable<Profile, List<Binding>>();
    static readonly Profile signedIn = new Profile();

    static void Attach(Profile source, string path) {
        var label = new Label { Text = source.City };
        listeners.GetOrCreateValue(source).Add(new Binding { Target = new WeakReference<Label>(label), Path = path.Split('.') });
    }
    static void Notify(Profile source) {
        var bindings = listeners.GetOrCreateValue(source);
        Label label;
        if (Case.Fixed) bindings.RemoveAll(binding => !binding.Target.TryGetTarget(out label));
        foreach (var binding in bindings)
            if (binding.Target.TryGetTarget(out label)) label.Text = source.City;
    }
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 25; i++) Attach(signedIn, "Account.Address.City");
        for (int i = 0; i < 5; i++) Attach(new Profile(), "Contact.City");
        Notify(signedIn);
    });
}

// After xamarin/Xamarin.Forms#14113: a removed view stays subscribed to the model's collection.
// Cause: managed CollectionChanged Bind
using System.Collections.ObjectModel;
using System.Collections.Specialized;

class ItemsView {
    readonly float[] layout = new float[500];
    ObservableCollection<string> source;

    public void Bind(ObservableCollection<string> items) {
        source = items;
        source.CollectionChanged += OnChanged;
    }
    public void Detach() { if (Case.Fixed) source.CollectionChanged -= OnChanged; }
    void OnChanged(object sender, NotifyCollectionChangedEventArgs change) { layout[0]++; }
}

static class BoundViews {
    static readonly ObservableCollection<string> items = new ObservableCollection<string> { "first" };

    static void Main() => Case.Rounds(round => {
        var view = new ItemsView();
        view.Bind(items);
        items[0] = "row " + round;
        view.Detach();
    });
}

// The native memory is that of bitmaps, but the mistake is the cache that keeps them.
// Cause: managed CachedImages.previews Preview
using System.Collections.Generic;
using System.Drawing;

static class CachedImages {
    static readonly Dictionary<int, Bitmap> previews = new Dictionary<int, Bitmap>();

    static void Preview(int page) {
        previews[page] = new Bitmap(200, 200);
        if (!Case.Fixed || page < 10) return;
        previews[page - 10].Dispose();
        previews.Remove(page - 10);
    }
    static void Main() => Case.Rounds(round => Preview(round));
}

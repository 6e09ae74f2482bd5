// One MemoryCache has pages, which are replaced, and tokens that never expire.
// Cause: managed Token MemoryCacheStore
using System;
using System.Runtime.Caching;

class Page { public byte[] Body = new byte[4000]; }
class Token { public byte[] Claims = new byte[6000]; }

static class MixedCache {
    static void Main() => Case.Rounds(round => {
        for (int i = 0; i < 8; i++) MemoryCache.Default.Set("page" + (8 * round + i) % 40, new Page(), DateTimeOffset.MaxValue);
        MemoryCache.Default.Set("token" + (Case.Fixed ? round % 10 : round), new Token(), new CacheItemPolicy());
    });
}

// A game loop that makes each kind of garbage, with the advice of `churn` followed beside each:
// Garbage.exe FRAMES|unmarked [FIX]... The tests find lines by the comments at their ends.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Text;
using System.Threading.Tasks;
using System.Xml;
using HeapBuddy;

struct Cell { public int X, Y; }

struct EquatableCell : IEquatable<EquatableCell> {
    public int X, Y;
    public bool Equals(EquatableCell other) => X == other.X && Y == other.Y;
    public override int GetHashCode() => X * 31 + Y;
}

enum State { Idle, Walk }
delegate void Visitor(Unit unit);

class Unit {
    public int Id, Health = 100;
    public State State = State.Walk;
    public readonly List<int> Buffs = new List<int> { 1, 2 };
    public IList<int> AnyBuffs => Buffs;
}

class Garbage {
    static string[] fixes;
    static readonly string[] StateNames = { "Idle", "Walk" };
    static readonly char[] Comma = { ',' };
    static readonly Task<int> Ready = Task.FromResult(1000);
    static readonly byte[] Level = Encoding.ASCII.GetBytes(
        "<level>" + string.Concat(Enumerable.Repeat("<tile>AAAA</tile>", 1000)) + "</level>");

    readonly List<Unit> units = new List<Unit>(), seen = new List<Unit>();
    readonly Dictionary<Cell, Unit> grid = new Dictionary<Cell, Unit>();
    readonly Dictionary<EquatableCell, Unit> equatableGrid = new Dictionary<EquatableCell, Unit>();
    readonly StringBuilder text = new StringBuilder(1000);
    readonly byte[] buffer = new byte[20000];
    readonly Visitor heal;
    bool isVerbose = Environment.GetEnvironmentVariable("VERBOSE") != null;
    object latest;
    long sum;

    Garbage() {
        heal = Heal;
        for (int i = 0; i < 40; i++) units.Add(new Unit { Id = i });
        foreach (Unit unit in units) {
            grid[new Cell { X = unit.Id, Y = 0 }] = unit;
            equatableGrid[new EquatableCell { X = unit.Id, Y = 0 }] = unit;
        }
    }

    static bool Has(string fix) => Array.IndexOf(fixes, fix) >= 0;

    void Log(string format, params object[] all) { if (isVerbose) Console.WriteLine(format, all); }
    void Heal(Unit unit) { unit.Health = Math.Min(100, unit.Health + 1); }
    void Each(Visitor visit) { foreach (Unit unit in units) visit(unit); }
    IEnumerable<int> Steps(Unit unit) { yield return unit.Id; }
    async Task<int> LoadAsync() { return await Ready; }  // async

    Unit TargetByQuery(Unit unit) {  // closure
        return units.Where(other => other != unit).OrderBy(other => other.Health).First();  // query
    }

    Unit TargetByLoop(Unit unit) {
        Unit best = null;
        foreach (Unit other in units) {
            if (other != unit && (best == null || other.Health < best.Health)) best = other;
        }
        return best;
    }

    void Update(Unit unit) {
        if (Has("key")) sum += equatableGrid[new EquatableCell { X = unit.Id }].Id;
        else sum += grid[new Cell { X = unit.Id }].Id;  // key
        if (!Has("log") || isVerbose) Log("{0} is at {1}", unit.Id, unit.State);  // log
        if (Has("foreach")) foreach (int buff in unit.Buffs) sum += buff;
        else foreach (int buff in unit.AnyBuffs) sum += buff;  // foreach
        if (Has("yield")) sum += unit.Id;
        else foreach (int step in Steps(unit)) sum += step;  // yield
        sum += (Has("query") ? TargetByLoop(unit) : TargetByQuery(unit)).Id;
        if (Has("await")) sum += Ready.Result;
        else sum += LoadAsync().Result;
        latest = new Unit[1];  // plain
    }

    int Visible() {
        List<Unit> list = Has("list") ? seen : new List<Unit>();
        list.Clear();
        foreach (Unit unit in units) list.Add(unit);  // list
        return list.Count;
    }

    int Hud() {
        if (Has("text")) {
            text.Clear();
            foreach (Unit unit in units) text.Append("u ").Append(StateNames[(int)unit.State]);
            return text.Length;
        }
        string line = "";
        foreach (Unit unit in units) line += "u" + unit.State + " ";  // text
        return line.Length;
    }

    // The library's reader makes one large string, unless it is asked for pieces.
    int ReadLevel(char[] piece) {
        using (var reader = XmlReader.Create(new MemoryStream(Level))) {
            reader.MoveToContent();
            if (!Has("xml")) return reader.ReadInnerXml().Length / 17 * 4;  // xml
            int length = 0;
            while (reader.Read()) {
                if (reader.NodeType != XmlNodeType.Text) continue;
                length += reader.ReadValueChunk(piece, 0, piece.Length);
            }
            return length;
        }
    }

    void Frame(char[] piece) {
        foreach (Unit unit in units) Update(unit);
        Each(Has("delegate") ? heal : Heal);  // delegate
        sum += Visible() + Hud() + ReadLevel(piece);
        sum += (Has("buffer") ? buffer : new byte[20000]).Length;  // buffer
        sum += (Has("split") ? "a,b".Split(Comma) : "a,b".Split(',', ';')).Length;  // split
    }

    static void Main(string[] arguments) {
        fixes = arguments;
        var game = new Garbage();
        var piece = new char[16];
        game.Frame(piece);
        bool isMarked = arguments[0] != "unmarked";
        for (int left = isMarked ? int.Parse(arguments[0]) : 500; left > 0; left--) {
            if (isMarked) Heap.Mark("frame");
            game.Frame(piece);
        }
        if (isMarked) Heap.Mark("frame");
        Console.WriteLine("{0} {1}", game.sum, game.latest);
    }
}

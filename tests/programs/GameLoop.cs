// A game loop that makes garbage as it might first be written: GameLoop.exe FRAMES. A test follows
// the advice of `churn` by editing a copy, and finds the lines by their text.
using System;
using System.Collections.Generic;
using System.Linq;

struct Cell { public int X, Y; }
enum State { Idle, Walk, Fight }

class Unit {
    public int Id, Hp = 100;
    public Cell Pos;
    public State State;
    public IList<int> Buffs = new List<int> { 1, 2 };
}

class Game {
    static readonly List<Unit> units = new List<Unit>();
    static readonly Dictionary<Cell, Unit> grid = new Dictionary<Cell, Unit>();
    static readonly bool verbose = Environment.GetEnvironmentVariable("VERBOSE") != null;
    static long sum;

    static void Log(string text, params object[] all) { if (verbose) Console.WriteLine(text, all); }

    static void Move(Unit u, int frame) {
        grid.Remove(u.Pos);
        u.Pos = new Cell { X = (u.Id * 7 + frame) % 200, Y = u.Id };
        grid[u.Pos] = u;
        Log("unit {0} to {1}", u.Id, u.Pos.X);
    }

    static int Power(Unit u) {
        int power = 0;
        foreach (int buff in u.Buffs) power += buff;
        return power;
    }

    static bool IsNear(Unit o, Unit u) => o != u && Math.Abs(o.Pos.X - u.Pos.X) < 10;

    static Unit Target(Unit u) {
        if (u.Id % 20 != 0) return null;
        return units.Where(o => IsNear(o, u)).OrderBy(o => o.Hp).FirstOrDefault();
    }

    static List<Unit> Visible() {
        var seen = new List<Unit>();
        foreach (Unit u in units) seen.Add(u);
        return seen;
    }

    static string Hud() {
        string s = "";
        for (int i = 0; i < 20; i++) s += "u" + units[i].Id + ":" + units[i].State + " ";
        return s;
    }

    static void Each(Action<Unit> visit) { foreach (Unit u in units) visit(u); }
    static void Heal(Unit u) { u.Hp = Math.Min(100, u.Hp + 1); }
    static IEnumerable<int> Steps(Unit u) { yield return u.Id; }

    static void Frame(int frame) {
        foreach (Unit u in units) {
            Move(u, frame);
            sum += Power(u);
            Unit target = Target(u);
            if (target != null) sum += target.Id + --target.Hp;
            foreach (int step in Steps(u)) sum += step;
        }
        Each(Heal);
        sum += Visible().Count + Hud().Length;
    }

    static void Main(string[] arguments) {
        for (int i = 0; i < 200; i++) units.Add(new Unit { Id = i, State = State.Idle });
        for (int frame = 0; frame < int.Parse(arguments[0]); frame++) Frame(frame);
        Console.WriteLine(sum);
    }
}

// A small game: enemies come and go, bullets fly, and a replay keeps pictures of the last frames.
// ARENA_LEAKS lists the mistakes to make. A comment marks the line that a report must name for each.
using System;
using System.Collections.Generic;
using Godot;

static class Mistakes {
    static readonly string chosen = OS.GetEnvironment("ARENA_LEAKS");

    public static readonly bool Nodes = chosen.Contains("nodes");
    public static readonly bool Event = chosen.Contains("event");
    public static readonly bool Resource = chosen.Contains("resource");
}

static class Weather {
    public static event Action<float> WindChanged;

    public static void Blow(float wind) { WindChanged?.Invoke(wind); }
}

public class Bullet : Sprite {
    public override void _Process(float delta) { Position += new Vector2(400 * delta, 0); }
}

public class Enemy : Node2D {
    readonly Vector2[] route = new Vector2[32];
    float wind;
    int step;

    public override void _EnterTree() {
        for (int i = 0; i < route.Length; i++) route[i] = new Vector2(GD.Randf(), GD.Randf()) * 600;
        Weather.WindChanged += OnWindChanged;  // event
    }

    public override void _ExitTree() {
        if (!Mistakes.Event) Weather.WindChanged -= OnWindChanged;
    }

    public override void _Process(float delta) {
        Vector2 goal = route[step++ / 8 % route.Length];
        Position = Position.LinearInterpolate(goal, delta) + new Vector2(wind, 0);
        LookAt(goal);
    }

    void OnWindChanged(float strength) { wind = strength; }
}

public class Arena : Node2D {
    const int MaxEnemies = 100, MaxBullets = 100, ReplayFrames = 30;

    readonly Queue<Enemy> enemies = new Queue<Enemy>();
    readonly Queue<Bullet> bullets = new Queue<Bullet>();
    readonly Queue<Image> replay = new Queue<Image>();
    readonly FrameClock clock = new FrameClock(int.Parse(OS.GetEnvironment("ARENA_FRAMES")));
    Label score;

    public override void _Ready() {
        Engine.TargetFps = 120;
        AddChild(score = new Label());
    }

    public override void _Process(float delta) {
        SpawnEnemy();
        Fire();
        Fire();
        RecordReplay();
        if (clock.Frame % 60 == 0) Weather.Blow(GD.Randf());
        using (var alive = GetTree().GetNodesInGroup("enemies"))
            score.Text = $"Frame {clock.Frame}: {alive.Count} enemies";
        if (!clock.Tick()) GetTree().Quit();
    }

    void SpawnEnemy() {
        var enemy = new Enemy();
        enemy.AddToGroup("enemies");
        AddChild(enemy);
        enemies.Enqueue(enemy);
        if (enemies.Count > MaxEnemies) enemies.Dequeue().QueueFree();
    }

    void Fire() {
        var bullet = new Bullet();  // nodes
        AddChild(bullet);
        bullets.Enqueue(bullet);
        if (bullets.Count <= MaxBullets) return;
        Bullet spent = bullets.Dequeue();
        RemoveChild(spent);
        if (!Mistakes.Nodes) spent.QueueFree();
    }

    void RecordReplay() {
        var picture = new Image();  // resource
        picture.Create(64, 64, false, Image.Format.Rgba8);  // resource
        replay.Enqueue(picture);  // resource
        if (!Mistakes.Resource && replay.Count > ReplayFrames) replay.Dequeue().Dispose();
    }
}

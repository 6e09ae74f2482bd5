// After Sonarr/Sonarr#2296: one long-lived connection, whose native page cache grows with each insert.
// Cause: native sqlite Store
using System.Threading;
using Mono.Data.Sqlite;

static class History {
    static readonly SqliteConnection db = new SqliteConnection("Data Source=:memory:");
    static void Execute(string sql) { using (var command = new SqliteCommand(sql, db)) command.ExecuteNonQuery(); }
    static void Store() => Execute("insert into history values (randomblob(400000))");
    static void Main() {
        db.Open();
        Execute("create table history (body blob)");
        for (int i = 0; i < 200; i++) {
            Store();
            if (Case.Fixed) Execute("delete from history");
            Thread.Sleep(20);
        }
    }
}

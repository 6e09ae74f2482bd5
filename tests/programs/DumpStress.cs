// Gives dumps a hard time. "unload N" loads and unloads N AppDomains, two at a time. "busy N" runs
// N short threads while others allocate, load assemblies and compile, until its input ends.
// "list N" keeps a linked list of N nodes.
using System;
using System.Collections.Generic;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Threading;

class Node {
  public Node Next;
  public long Number;
}

class Box<T> {
  public static List<Box<T>> Kept = new List<Box<T>>();
  public KeyValuePair<T, string> Pair = default(KeyValuePair<T, string>);
}

static class DumpStress {
  static Node head;
  static volatile bool stopping;

  static void KeepList(int length) {
    for (int i = 0; i < length; i++) head = new Node { Next = head, Number = i };
  }

  static void KeepBoxes(int count) {
    for (int i = 0; i < count; i++) Box<Node>.Kept.Add(new Box<Node>());
  }

  static void Unload(int domains) {
    for (int i = 0; i < domains; i++) {
      AppDomain domain = AppDomain.CreateDomain("child");
      domain.ExecuteAssembly(typeof(Node).Assembly.Location, new[] { "child", "100" });
      AppDomain.Unload(domain);
    }
  }

  static void Compile() {
    var method = new DynamicMethod("Make", typeof(object), Type.EmptyTypes);
    ILGenerator code = method.GetILGenerator();
    code.Emit(OpCodes.Newobj, typeof(object).GetConstructor(Type.EmptyTypes));
    code.Emit(OpCodes.Ret);
    ((Func<object>)method.CreateDelegate(typeof(Func<object>)))();
  }

  static void LoadAssembly() {
    Assembly copy = Assembly.Load(File.ReadAllBytes(typeof(Node).Assembly.Location));
    Activator.CreateInstance(copy.GetType("Box`1").MakeGenericType(copy.GetType("DumpStress+Key")));
  }

  struct Key { }

  static Thread Repeat(Action work) {
    var thread = new Thread(() => {
      for (; !stopping; Thread.Sleep(2)) work();
    });
    thread.Start();
    return thread;
  }

  static void Busy(int threads) {
    Thread[] workers = { Repeat(Compile), Repeat(LoadAssembly), Repeat(() => GC.KeepAlive(new byte[9000])) };
    Console.WriteLine("busy");
    for (int i = 0; i < threads; i++) {
      var thread = new Thread(() => GC.KeepAlive(new byte[100])) { Name = "short " + i };
      thread.Start();
      thread.Join();
    }
    Console.In.ReadToEnd();
    stopping = true;
    foreach (Thread worker in workers) worker.Join();
  }

  static void Main(string[] arguments) {
    int count = int.Parse(arguments[1]);
    if (arguments[0] == "child") {
      KeepBoxes(count);
      return;
    }
    KeepList(arguments[0] == "list" ? count : 1000);
    if (arguments[0] == "unload") {
      var helper = new Thread(() => Unload(count / 2));
      helper.Start();
      Unload(count - count / 2);
      helper.Join();
    }
    if (arguments[0] == "busy") Busy(count);
    Console.WriteLine("finished");
  }
}

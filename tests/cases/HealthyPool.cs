// No leak: a buffer pool grows with each higher wave of demand, up to a peak before the middle of the run.
using System;
using System.Collections.Generic;

static class HealthyPool {
    static readonly int[] waves = { 80, 200, 140, 400, 260, 380, 120, 400, 300, 180 };
    static readonly Stack<byte[]> free = new Stack<byte[]>();
    static readonly Queue<byte[]> rented = new Queue<byte[]>();

    static void Main() => Case.Rounds(round => {
        int demand = (int)(waves[round / 20] * Math.Sin(Math.PI * (round % 20) / 20));
        while (rented.Count < demand) rented.Enqueue(free.Count > 0 ? free.Pop() : new byte[16384]);
        while (rented.Count > demand) free.Push(rented.Dequeue());
    });
}

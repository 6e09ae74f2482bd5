using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;

namespace HeapBuddy {

// An argument, a local or a pending value of a method that is waiting for a call to return.
sealed class Variable {
    public Type Type;
    public bool IsUsedLater;  // the method may read it again before it assigns it
    public bool IsCleared;    // the latest assignment above the call is of null
    public bool IsWatched;    // the method made the weak reference in question from this
}

// A method's IL, as far as it reads and assigns variables.
sealed class MethodCode {
    sealed class Instruction {
        public OpCode Code;
        public int Next;
        public int Token;  // of the method, field or type that it names
        public int[] Targets = { };
        public string Variable;  // "loc0", "arg1"
        public bool IsStore;
    }

    static readonly Dictionary<short, OpCode> Codes = typeof(OpCodes).GetFields()
        .Select(field => (OpCode)field.GetValue(null)).ToDictionary(code => code.Value);

    readonly MethodBody body;
    readonly SortedList<int, Instruction> instructions = new SortedList<int, Instruction>();

    // `offset` is 0 if the assembly has no symbols.
    public static IEnumerable<Variable> VariablesAt(MethodBase method, int offset) {
        MethodBody body = method.GetMethodBody();
        if (body == null) yield break;
        var code = new MethodCode(body);
        Instruction watched = code.FindWatched(method, offset);
        int number = 0;
        if (!method.IsStatic) {
            number++;
            yield return new Variable { Type = method.DeclaringType, IsUsedLater = true };
        }
        foreach (ParameterInfo argument in method.GetParameters()) {
            yield return code.Describe("arg" + number++, argument.ParameterType, offset, watched);
        }
        foreach (LocalVariableInfo local in body.LocalVariables) {
            yield return code.Describe("loc" + local.LocalIndex, local.LocalType, offset, watched);
        }
        foreach (Variable value in code.PendingValues(method, offset, watched)) yield return value;
    }

    MethodCode(MethodBody body) {
        this.body = body;
        byte[] il = body.GetILAsByteArray();
        for (int offset = 0; offset < il.Length; offset = instructions[offset].Next) {
            instructions.Add(offset, Decode(il, offset));
        }
    }

    static Instruction Decode(byte[] il, int offset) {
        OpCode code = Codes[il[offset] == 0xfe ? (short)(0xfe00 | il[offset + 1]) : il[offset]];
        int operand = offset + code.Size;
        int next = operand + OperandBytes(code.OperandType, il, operand);
        var instruction = new Instruction { Code = code, Next = next };
        if (code.OperandType == OperandType.ShortInlineBrTarget) {
            instruction.Targets = new[] { next + (sbyte)il[operand] };
        } else if (code.OperandType == OperandType.InlineBrTarget) {
            instruction.Targets = new[] { next + BitConverter.ToInt32(il, operand) };
        } else if (code.OperandType == OperandType.InlineMethod ||
                   code.OperandType == OperandType.InlineField ||
                   code.OperandType == OperandType.InlineType) {
            instruction.Token = BitConverter.ToInt32(il, operand);
        } else if (code.OperandType == OperandType.InlineSwitch) {
            instruction.Targets = Enumerable.Range(1, (next - operand) / 4 - 1)
                .Select(i => next + BitConverter.ToInt32(il, operand + 4 * i)).ToArray();
        }
        // These are named "ldloc.0", "ldarga.s", "stloc" and so on.
        string name = code.Name, group = name.Length >= 5 ? name.Substring(2, 3) : "";
        if ((group == "loc" || group == "arg") && (name[0] == 's' || name[1] == 'd')) {
            instruction.IsStore = name[0] == 's';
            instruction.Variable = group + (next == operand ? name[name.Length - 1] - '0'
                : next == operand + 1 ? il[operand] : BitConverter.ToUInt16(il, operand));
        }
        return instruction;
    }

    static int OperandBytes(OperandType type, byte[] il, int operand) {
        switch (type) {
            case OperandType.InlineNone: return 0;
            case OperandType.ShortInlineBrTarget:
            case OperandType.ShortInlineI:
            case OperandType.ShortInlineVar: return 1;
            case OperandType.InlineVar: return 2;
            case OperandType.InlineI8:
            case OperandType.InlineR: return 8;
            case OperandType.InlineSwitch: return 4 + 4 * BitConverter.ToInt32(il, operand);
            default: return 4;
        }
    }

    // The instruction that gave the asserted weak reference its target, or null. If the method has
    // several, the asserted one is that which it passes on at `offset`.
    Instruction FindWatched(MethodBase method, int offset) {
        IList<Instruction> all = instructions.Values;
        var sources = Enumerable.Range(0, all.Count - 1)
            .Where(i => IsWeakReference(ResultOf(all[i].Code, Resolve(method, all[i])))).ToList();
        if (sources.Count > 1) {
            string asserted = offset > 0 ? WeakReferencePassedAt(method, offset) : null;
            sources.RemoveAll(i => !all[i + 1].IsStore || all[i + 1].Variable != asserted);
        }
        if (sources.Count != 1 || all[sources[0]].Code != OpCodes.Newobj) return null;
        int argument = sources[0] - Resolve(method, all[sources[0]]).GetParameters().Length;
        return argument >= 0 ? all[argument] : null;
    }

    // The variable that is the last argument of the next call, if that is a weak reference.
    string WeakReferencePassedAt(MethodBase method, int offset) {
        for (int i = 1; i < instructions.Count; i++) {
            if (instructions.Keys[i] < offset) continue;
            MethodBase callee = Resolve(method, instructions.Values[i]);
            if (callee == null) continue;
            return IsWeakReference(callee.GetParameters().LastOrDefault()?.ParameterType)
                ? instructions.Values[i - 1].Variable : null;
        }
        return null;
    }

    static bool IsWeakReference(Type type) =>
        type == typeof(WeakReference) ||
        (type != null && type.IsGenericType &&
         type.GetGenericTypeDefinition() == typeof(WeakReference<>));

    // Roslyn's optimiser leaves some locals on the evaluation stack, and has no sequence points
    // while it does. These are the values that stay there across a whole statement, from `start`
    // until that stack is empty: across the assertion, if it is one of those statements.
    IEnumerable<Variable> PendingValues(MethodBase method, int start, Instruction watched) {
        var acrossAny = new HashSet<Variable>();
        HashSet<Variable> acrossAssertion = null;
        var stack = new List<Variable>();
        var atTargets = new Dictionary<int, List<Variable>>();
        foreach (var entry in instructions) {
            if (atTargets.TryGetValue(entry.Key, out List<Variable> known)) stack = known;
            if (entry.Key > start && start > 0 && stack.Count == 0) break;
            Instruction one = entry.Value;
            MethodBase callee = Resolve(method, one);
            Apply(one.Code, callee, ResultOf(one.Code, callee) ?? TypeNamedBy(method, one), stack);
            if (one == watched && stack.LastOrDefault() != null) stack.Last().IsWatched = true;
            if (entry.Key >= start && ResultOf(one.Code, callee) == typeof(void)) {
                acrossAny.UnionWith(stack);
                if (callee.Name == nameof(Heap.AssertCollected) && acrossAssertion == null) {
                    acrossAssertion = new HashSet<Variable>(stack);
                }
            }
            foreach (int target in one.Targets) atTargets[target] = new List<Variable>(stack);
            if (!FallsThrough(one)) stack = new List<Variable>();
        }
        return (acrossAssertion ?? acrossAny).Where(value => value != null);
    }

    static Type ResultOf(OpCode code, MethodBase callee) =>
        code == OpCodes.Newobj ? callee?.DeclaringType : (callee as MethodInfo)?.ReturnType;

    // Null unless it calls a method directly.
    static MethodBase Resolve(MethodBase caller, Instruction call) =>
        call.Code.FlowControl == FlowControl.Call
            ? Lookup(caller, call, caller.Module.ResolveMethod) : null;

    // The type of the value that a cast, a new array or a field gives; null for anything else.
    static Type TypeNamedBy(MethodBase method, Instruction one) {
        if (one.Code == OpCodes.Ldfld || one.Code == OpCodes.Ldsfld) {
            return Lookup(method, one, method.Module.ResolveField)?.FieldType;
        }
        bool isArray = one.Code == OpCodes.Newarr;
        if (!isArray && one.Code != OpCodes.Castclass && one.Code != OpCodes.Isinst) return null;
        Type type = Lookup(method, one, method.Module.ResolveType);
        return isArray ? type?.MakeArrayType() : type;
    }

    // Null if the assembly that declares it cannot be found.
    static T Lookup<T>(MethodBase method, Instruction one, Func<int, Type[], Type[], T> resolve)
        where T : class {
        if (one.Token == 0) return null;
        try {
            return resolve(one.Token, method.DeclaringType.GetGenericArguments(),
                method.IsGenericMethod ? method.GetGenericArguments() : null);
        } catch (SystemException) {
            return null;
        }
    }

    // The stack has null for a value whose type is not known.
    static void Apply(OpCode code, MethodBase callee, Type result, List<Variable> stack) {
        if (code == OpCodes.Dup) {
            stack.Add(stack.LastOrDefault());
            return;
        }
        bool isNew = code == OpCodes.Newobj;
        int taken =
            callee != null ? callee.GetParameters().Length + (callee.IsStatic || isNew ? 0 : 1)
            : code.StackBehaviourPop == StackBehaviour.Varpop ? stack.Count
            : code.StackBehaviourPop == StackBehaviour.Pop0 ? 0
            : code.StackBehaviourPop.ToString().Split('_').Length;
        taken = Math.Min(taken, stack.Count);
        stack.RemoveRange(stack.Count - taken, taken);
        bool pushes = code.StackBehaviourPush == StackBehaviour.Varpush
            ? result != null && result != typeof(void)
            : code.StackBehaviourPush != StackBehaviour.Push0;
        if (!pushes) return;
        stack.Add(result == null ? null : new Variable { Type = result, IsUsedLater = true });
    }

    static bool FallsThrough(Instruction one) =>
        one.Code.FlowControl != FlowControl.Branch && one.Code.FlowControl != FlowControl.Return &&
        one.Code.FlowControl != FlowControl.Throw;

    Variable Describe(string variable, Type type, int offset, Instruction watched) {
        bool isCleared = IsCleared(variable, offset > 0 ? offset : int.MaxValue);
        return new Variable {
            Type = type,
            IsUsedLater = !isCleared && IsReadFrom(variable, offset),
            IsCleared = isCleared,
            IsWatched = watched != null && watched.Variable == variable && !watched.IsStore,
        };
    }

    bool IsCleared(string variable, int offset) {
        for (int i = instructions.Count - 1; i > 0; i--) {
            Instruction one = instructions.Values[i];
            if (instructions.Keys[i] < offset && one.IsStore && one.Variable == variable) {
                return instructions.Values[i - 1].Code == OpCodes.Ldnull;
            }
        }
        return false;
    }

    bool IsReadFrom(string variable, int start) {
        var seen = new HashSet<int>();
        var pending = new Stack<int>(body.ExceptionHandlingClauses
            .Where(part => start >= part.TryOffset && start < part.TryOffset + part.TryLength)
            .Select(part => part.HandlerOffset));
        pending.Push(start);
        while (pending.Count > 0) {
            int offset = pending.Pop();
            if (!seen.Add(offset) || !instructions.ContainsKey(offset)) continue;
            Instruction one = instructions[offset];
            if (one.Variable == variable) {
                if (!one.IsStore) return true;
                continue;
            }
            foreach (int target in one.Targets) pending.Push(target);
            if (FallsThrough(one)) pending.Push(one.Next);
        }
        return false;
    }
}

}

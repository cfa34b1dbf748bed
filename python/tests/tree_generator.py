"""Random trees over the nodes that BehaviorTree.CPP 4.8.2 and 4.10 share and that read no clock."""

import random
from xml.sax.saxutils import quoteattr

CONTROLS = [
    "Sequence",
    "Fallback",
    "AsyncSequence",
    "AsyncFallback",
    "SequenceWithMemory",
    "ReactiveSequence",
    "ReactiveFallback",
    "Parallel",
    "ParallelAll",
]
PLAIN_DECORATORS = ["Inverter", "ForceSuccess", "ForceFailure", "KeepRunningUntilFailure"]
# The keys that the harness sets before the first tick. Scripts may also create `late`.
START = {"i": 1, "j": 0, "x": 0.5, "y": -2.0, "on": True, "word": "a"}
INTEGERS, REALS = ["i", "j"], ["x", "y"]


def element(tag, attributes=None, children=()):
    written = "".join(f" {name}={quoteattr(str(value))}" for name, value in (attributes or {}).items())
    return f"<{tag}{written}>{''.join(children)}</{tag}>"


class Generator(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.leaves = 0
        self.subtrees = []

    def file(self):
        main = element("BehaviorTree", {"ID": "Main"}, [self.node(self.randint(2, 4))])
        return element("root", {"BTCPP_format": 4, "main_tree_to_execute": "Main"}, [main, *self.subtrees])

    def number(self, depth=2):
        if depth == 0 or self.random() < 0.4:
            return self.choice([*INTEGERS, *REALS, "@i", "0", "1", "2", "0.25", "-1.5", "1e1", "0x3"])
        a, b = self.number(depth - 1), self.number(depth - 1)
        choice = f"(({self.condition(depth - 1)}) ? ({a}) : ({b}))"
        # Differences and quotients are bracketed, since 4.8.2 reads `a - b + c` as `a - (b + c)`.
        forms = [f"{a} + {b}", f"({a} - ({b}))", f"{a} * {b}", f"(({a} + {b}) / 4)", f"-({a})", choice]
        return self.choice(forms)

    def condition(self, depth=2):
        roll = self.random()
        if roll < 0.2:
            return self.choice(["on", "!on", "true", "false", "word == 'a'", "word < 'b'", "(i & 1) == 1"])
        if roll < 0.45 and depth:
            # In brackets, since the two versions rank these operators differently.
            return f"({self.condition(depth - 1)}) {self.choice(['&&', '||'])} ({self.condition(depth - 1)})"
        chain = self.number(depth // 2)
        for _ in range(self.choice([1, 1, 1, 2])):
            chain += f" {self.choice(['<', '<=', '>', '>=', '==', '!='])} {self.number(depth // 2)}"
        return chain

    def script(self):
        def statement():
            whole, real = self.choice(INTEGERS), self.choice(REALS)
            return self.choice(
                [
                    f"{whole} {self.choice([':=', '=', '+=', '-='])} {self.randint(0, 3)}",
                    f"{whole} := ({whole} + 1) & 3",
                    f"{whole} = (i ^ j) | {self.randint(0, 2)}",
                    f"{real} {self.choice([':=', '=', '+=', '-='])} {self.number()}",
                    f"{real} {self.choice(['*=', '/='])} {self.choice(['0.5', '2', '-1'])}",
                    f"on := {self.choice(['true', 'false', '!on'])}",
                    f"word = {self.choice(['b', 'a', '2'])!r}",
                    f"late := {self.number(1)} + 0.5",
                    "@j += 1",
                ]
            )

        return "; ".join(statement() for _ in range(self.randint(1, 2)))

    def guards(self):
        conditions = ["_failureIf", "_successIf", "_skipIf", "_while"]
        scripts = ["_onSuccess", "_onFailure", "_post", "_onHalted"]
        chosen = self.sample(conditions + scripts, self.randint(1, 3)) if self.random() < 0.25 else []
        return {name: self.condition() if name in conditions else self.script() for name in chosen}

    def node(self, depth):
        roll = self.random()
        make = self.leaf if depth == 0 or roll < 0.1 else self.decorator if roll < 0.45 else self.control
        tag, attributes, children = make()
        if tag == "SubTree":
            return self.subtree(depth)
        nodes = [self.node(depth - 1) for _ in range(children)]
        if tag == "ReactiveSequence" and sum(node.startswith("<Async") for node in nodes) > 1:
            tag = "ReactiveFallback"  # BehaviorTree.CPP would refuse it.
        return element(tag, attributes | self.guards(), nodes)

    def leaf(self):
        self.leaves += 1
        if self.random() < 0.7:
            return self.choice(["Act", "Act", "Check"]), {"name": f"n{self.leaves}"}, 0
        return self.choice(
            [
                ("Script", {"code": self.script()}, 0),
                ("ScriptCondition", {"code": self.condition()}, 0),
                (self.choice(["AlwaysSuccess", "AlwaysFailure"]), {}, 0),
                ("SetBlackboard", {"output_key": self.choice([*INTEGERS, *REALS]), "value": 2}, 0),
                ("SetBlackboard", {"output_key": self.choice(["x", "late"]), "value": "{y}"}, 0),
                ("UnsetBlackboard", {"key": "late"}, 0),
                ("WasEntryUpdated", {"entry": self.choice(["i", "{x}", "word"])}, 0),
            ]
        )

    def decorator(self):
        status = self.choice(["SUCCESS", "FAILURE", "SKIPPED", "RUNNING"])
        return self.choice(
            [
                (self.choice(PLAIN_DECORATORS), {}, 1),
                (self.choice(PLAIN_DECORATORS), {}, 1),
                ("Repeat", {"num_cycles": self.choice([0, 1, 2, 3, "2.9"])}, 1),
                ("RetryUntilSuccessful", {"num_attempts": self.randint(0, 3)}, 1),
                ("RunOnce", {"then_skip": self.choice(["true", "false"])}, 1),
                ("Precondition", {"if": self.condition(), "else": status}, 1),
                ("LoopInt", {"queue": "3;0;1", "value": "{i}", "if_empty": status}, 1),
                ("LoopDouble", {"queue": "0.5;2", "value": "{x}"}, 1),
                (self.choice(["SkipUnlessUpdated", "WaitValueUpdate"]), {"entry": self.choice("ijx")}, 1),
                ("SubTree", {}, 0),
            ]
        )

    def control(self):
        roll, count = self.random(), self.randint(1, 4)
        if roll < 0.15:
            return self.choice(["IfThenElse", "WhileDoElse"]), {}, self.randint(2, 3)
        if roll < 0.22:
            cases = {f"case_{n + 1}": self.choice(["0", "1", "2", "a", "0.5"]) for n in range(count + 1)}
            return f"Switch{count + 1}", {"variable": "{word}"} | cases, count + 2
        tag = self.choice(CONTROLS)
        ports = {"Parallel": ["success_count", "failure_count"], "ParallelAll": ["max_failures"]}.get(tag, [])
        return tag, {port: self.randint(-count, count) for port in ports if self.random() < 0.6}, count

    def subtree(self, depth):
        body = self.node(depth - 1)
        name = f"Part{len(self.subtrees)}"
        self.subtrees.append(element("BehaviorTree", {"ID": name}, [body]))
        crossed = {"i": "{j}", "j": "{i}", "x": "{y}", "y": "{=}", "on": "{on}", "word": "{@word}"}
        ports = self.choice(
            [crossed, {"_autoremap": "true"}, {"_autoremap": "true", "x": "{y}", "word": "b"}]
        )
        return element("SubTree", {"ID": name} | ports | self.guards())

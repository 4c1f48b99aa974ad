"""What the notebooks' prose says of their figures, and of the cells tagged "varies".

Each fact is an expression in the notebook's own names, as they stand after its last cell.
"""

FACTS = {
    "04": [
        "all(r >= 1 - 2 ** (m + 1 - n) for n in sizes for m, r in zip(samples, risks[n]))",
        "set(proper) == {0}",
    ],
    "05": [
        "check.outcome == proof.outcome == 'proved'",
        "len(qc.symbolic.to_text(loss.compact).splitlines()) == 7",
        "not loss.holds(a, b, (0, 1.6), radius)",
    ],
    "06": ["11 not in tight.queries_at(3)"],
    "07": [
        "successes[10].upper < reachable / 2 < successes[300].lower < 0.8 * reachable",
        "all(2 * m < budget.queries.value < 4 * m for m, budget in growth.items())",
        "10 * risk < best.lower and found.value > 0.9 * best.value",
        "shares[0] < 0.25 < shares[-1] < 0.5",
        "all(2.3 < eps * d**0.5 < 2.35 for d, eps in zip(dimensions, moves))",
        "all(15 * d < s.value < 30 * d for d, s in needed.items())",
        "all(report.ratio.lower > 1 for report in reports)",
    ],
    "08": [
        "coarse.plain.value < 0.1 and coarse.robust.value > 3 * coarse.plain.value",
        "results[8, 0].robust.value > 0.7 * results[4, 0].robust.value",
        "results[8, '1/2'].robust == results[6, '1/2'].robust.value == 0",
        "results[4, '1/2'].robust > 0.1",
        "found.robust.value > 2 * found.plain.value",
        "abs(after - before).sum() == 1 and forest.predict([after]) != tree.predict([after])",
    ],
    "09": ["known == [2, 4, 6, 8]"],
    "10": ["len({tuple(loss[shattered]) for loss in losses}) == 8"],
    "11": ["all(cell.exact for table in tables.values() for cell in table.values())"],
    "12": [
        "found.plain.value < 0.1 and found.robust.value > 2.5 * found.plain.value",
        "confirmed == len(changed) == found.counts['disagree']",
        "len(rules) == 3 and all(rule.rows for rule in rules)",
        "table.loc[True, 'disagree'] > table.loc[False, 'disagree']",
        "run.status == 'budget' and run.history[-1].failing < run.history[0].failing",
        "list(pd.DataFrame(rates).T.idxmin()) == ['up to 1,000 leaves, distilled'] * 2",
        "audit.exceeds('10%')",
    ],
    "13": [
        "found.plain.value < 0.1 and found.robust.value > 2 * found.plain.value",
        "exact == 'disagree' and tolerant == 'agree' and answer == 'agree'",
        "big.predict([z]) != small.predict([z])",
        "counts['student and teacher'][0] == counts['student and teacher'][1]",
        "with_gap < 0.75 * without",
        "refusal is not None",
    ],
}

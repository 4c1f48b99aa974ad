"""SAT and SMT: encodings, time limits and proofs."""

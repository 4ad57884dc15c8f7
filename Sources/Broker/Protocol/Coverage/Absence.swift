/// What may be taken for gone because a round did not bring it.
struct Absence {
    /// What was never retained goes only if its end may have been missed.
    let includesUnretained: Bool
    /// Set after a partial round, which speaks only for what these runs keep.
    let onlyOfRuns: Set<RunID>?

    func tells(of owner: RunID?, isRetained: Bool) -> Bool {
        guard let onlyOfRuns else { return isRetained || includesUnretained }
        return owner.map(onlyOfRuns.contains) ?? false
    }
}

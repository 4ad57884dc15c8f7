import Glibc

/// So many of a batch's hundred seeds, or with `SCHEDULES=10` ten times as many.
func seeds(ofBatch batch: Int, count: Int) -> [Int] {
    let all = batch * 100..<(batch + 1) * 100
    if let traced = ModelBroker.tracedSeed { return all.contains(traced) ? [traced] : [] }
    return Array(all.prefix(count * (getenv("SCHEDULES").flatMap { Int(String(cString: $0)) } ?? 1)))
}

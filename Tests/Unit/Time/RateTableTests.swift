import Testing
import Time

@Test("A debt is paid off in full, however long its sender is silent")
func debtOutlastsSilence() {
    var rates = RateTable<String>()
    _ = rates.admits("van", perSecond: 10, at: 0)
    rates.charge("van", 1000)
    let admitted = stride(from: 10.0, through: 110, by: 10).map { now in
        for moment in [now - 6, now - 3] { rates.forgetIdle(at: moment) }
        return rates.admits("van", perSecond: 10, at: now)
    }
    #expect(admitted.firstIndex(of: true) == 9)
}

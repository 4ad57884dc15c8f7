import Testing

@Test("Every target's properties hold for its own seeds")
func seedsPass() {
    for target in Target.all {
        #expect(!target.seeds.isEmpty, "\(target.name) has no seed")
        target.seeds.forEach(target.test)
    }
}

/// Where a family of devices publishes, and what an input must know of it beside its payloads.
package struct FleetHabits: Sendable {
    /// For an input that gives no topic. Empty if the family has no custom.
    package var usualTopics: [String] = []
    /// A topic as written in bridge.yml, with those that go with it.
    package var topics: @Sendable (String) -> [String] = { [$0] }
    /// The topic on which the hub of the devices on this one says whether it is up.
    package var parent: @Sendable (String) -> String? = { _ in nil }
    /// For a topic whose payloads are not even to be parsed.
    var reasonToSkip: @Sendable (String) -> String? = { _ in nil }
    /// Its reactions are a button's actions, of which `single` is a like.
    package var hasButtons = false
    /// Others than a device write under its name, so a message there is no sign of its life.
    package var sharesTopics = false
    /// One fix comes as several reports, each with some of its measures.
    package var splitsFixes = false
}

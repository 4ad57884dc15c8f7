import JSON
import Signals

/// Where a family of devices publishes, and what an input must know of it beside its payloads.
package struct FleetHabits: Sendable {
    /// For an input that gives no topic. Empty if the family has no custom. They are part of such an input's name, so
    /// any that are found later go in `furtherTopics`.
    package var usualTopics: [String] = []
    package var furtherTopics: [String] = []
    /// A topic as written in bridge.yml, with those that go with it.
    package var topics: @Sendable (String) -> [String] = { [$0] }
    /// The topic on which the hub of the devices on this one says whether it is up.
    package var parent: @Sendable (String) -> String? = { _ in nil }
    /// Which of a user's devices or buttons a topic is.
    package var device: @Sendable (String) -> String? = { _ in nil }
    /// For a topic whose payloads are not even to be parsed, and are no sign of anyone's life.
    package var reasonToSkip: @Sendable (_ topic: String, _ user: String?) -> String? = { _, _ in nil }
    /// Whether a device's presence or position rests on what is retained on a topic.
    package var holdsState: @Sendable (String) -> Bool = { _ in false }
    /// The records of a payload that holds several.
    package var records: @Sendable (JSONValue) -> [JSONValue]? = { $0.batch }
    /// Who sent a payload, where the topic does not simply say.
    var speaker: (@Sendable (ForeignPayload) -> UserID?)?
    /// What a device's own decoder made of a message, where a rule's paths look first.
    var decoded: (@Sendable (JSONValue) -> JSONValue?)?
    /// Told of a payload that could not be parsed.
    package var noteUnreadable: @Sendable (_ topic: String, any DeviceMemory) -> Void = { _, _ in }
    /// Its reactions are a button's actions, of which `single` is a like.
    package var hasButtons = false
    /// Some of its devices go offline with others.
    package var hasRoots = false
    /// It carries fields whose names each device chooses, so a rule may give their paths.
    package var wrapsFields = false
}

import Testing

/// What a broker does where MQTT 5 leaves it free.
struct Habits: CustomTestStringConvertible {
    enum Numbering { case beforeDropping, afterDropping, lowestFree, fromAnywhere }

    var name: String
    var numbering = Numbering.beforeDropping
    /// How many messages of a replay come at once. The rest come in the background.
    var replaysAtOnce = Int.max
    var unsubscribingCutsReplay = false
    var replayLimit = Int.max
    var replaysToWildcards = true
    var mergesOverlaps = false
    /// It has no queue: what the client's window has no room for is dropped.
    var dropsBeyondWindow = false

    var testDescription: String { name }

    static let mosquitto = Habits(name: "Mosquitto")
    static let hiveMQ = Habits(name: "HiveMQ", numbering: .lowestFree, replaysAtOnce: 0, mergesOverlaps: true)
    static let emqx = Habits(name: "EMQX", numbering: .afterDropping, replaysAtOnce: 0, unsubscribingCutsReplay: true)
    static let flashMQ = Habits(name: "FlashMQ", numbering: .afterDropping, replaysAtOnce: 3, dropsBeyondWindow: true)
    static let ejabberd = Habits(name: "ejabberd", numbering: .fromAnywhere, replayLimit: 1000)
    static let rabbitMQ = Habits(name: "RabbitMQ", replaysToWildcards: false)
}

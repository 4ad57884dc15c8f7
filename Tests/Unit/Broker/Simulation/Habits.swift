import Testing
import Time

/// What a broker does where MQTT 5 leaves it free.
struct Habits: CustomTestStringConvertible {
    enum Numbering { case beforeDropping, afterDropping, lowestFree, fromAnywhere }

    var name: String
    var numbering = Numbering.beforeDropping
    /// How many messages of a replay come at once. The rest come in the background.
    var replaysAtOnce = Int.max
    var unsubscribingCutsReplay = false
    var replayLimit = Int.max
    /// A replay in the background stops for a while after each so many messages.
    var pause: (after: Int, lasting: Seconds)?
    /// All clients' replays of more than one message share so many in a second. What finds none left is cut there.
    var replayRate = Double.infinity
    var replaysToWildcards = true
    var mergesOverlaps = false
    /// It has no queue: what the client's window has no room for is dropped.
    var dropsBeyondWindow = false

    var testDescription: String { name }

    static let mosquitto = Habits(name: "Mosquitto")
    static let hiveMQ = Habits(name: "HiveMQ", numbering: .lowestFree, replaysAtOnce: 0, mergesOverlaps: true)
    static let emqx = Habits(
        name: "EMQX", numbering: .afterDropping, replaysAtOnce: 0, unsubscribingCutsReplay: true, pause: (1000, 1))
    static let flashMQ = Habits(name: "FlashMQ", numbering: .afterDropping, replaysAtOnce: 3, dropsBeyondWindow: true)
    static let ejabberd = Habits(name: "ejabberd", numbering: .fromAnywhere, replayLimit: 1000)
    static let rabbitMQ = Habits(name: "RabbitMQ", replaysToWildcards: false)
}

import Containers
import Signals
import Text

/// One retained message that says a user is present, or how many sockets a gateway has at an address.
final class Claim: HashableByIdentity {
    enum Content {
        case presence(SharedSignal)
        case subscribers(Int)
    }

    /// Its topic, as a rule.
    let name: ExactText
    let subject: Subject
    let claimant: Claimant
    var content: Content
    /// The pass over the retained state in which it was last heard.
    var pass = 0
    var isRetained = false
    /// A gateway's, whose properties were lost on the way, as over an MQTT 3.1.1 bridge between brokers.
    var isStripped = false
    /// On a subscriber count: names its gateway across that one's runs.
    var gateway: String?

    init(_ name: ExactText, about subject: Subject, by claimant: Claimant, content: Content) {
        self.name = name
        self.subject = subject
        self.claimant = claimant
        self.content = content
    }

    var presence: SharedSignal? { if case .presence(let presence) = content { presence } else { nil } }
}

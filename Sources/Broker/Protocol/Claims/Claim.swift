import Containers
import MQTT
import Signals
import Text
import Time

/// One retained message that says a user is present, or how many sockets a gateway has at an address.
final class Claim: HashableByIdentity {
    enum Content {
        case presence(SharedSignal)
        case subscribers(Int)

        var weight: Int { if case .presence(let presence) = self { presence.weight } else { 0 } }
    }

    /// Its topic. For a user who is named only in the payload, their id is appended, since several users share that
    /// topic.
    let name: ExactText
    let subject: Subject
    let claimant: Claimant
    var content: Content
    /// The pass over the retained state in which it was last heard.
    var pass = 0
    var isRetained = false
    /// Its device's last word was not retained, so whatever the broker has is older.
    var isLastWordUnretained = false
    /// For a device's claim, these say what the broker retains on its topic, and when the claim expires.
    var copy = RetainedCopy()
    var end = Seconds.infinity
    /// We have it from what was retained, and have heard nothing since.
    var isFromReplay = false
    /// A gateway's, whose properties were lost on the way, as over an MQTT 3.1.1 bridge between brokers.
    var isStripped = false
    /// Nothing proves that a gateway made it, so it counts against its user's share of topics.
    var isUnproven = false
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

extension Subject {
    /// Throws for a payload that a gateway would refuse on a run's topic.
    package func check(_ message: Publication, limits: AppLimits) throws(Refusal) {
        _ = try content(of: message, isByGateway: false, limits: limits)
    }

    /// Nil for a withdrawal.
    func content(of message: Publication, isByGateway: Bool, limits: AppLimits) throws(Refusal) -> Claim.Content? {
        let payload = message.payload
        guard !payload.isEmpty else { return nil }
        switch self {
        case .member(_, let user):
            let presence = try Signal(payload, as: .presence, user: user, isByGateway: isByGateway, limits: limits)
            return presence.body == .presence(online: true)
                ? .presence(SharedSignal(message.withSender(presence))) : nil
        case .subscribers:
            guard let count = payload.text.flatMap({ UInt32($0) }) else {
                throw Refusal("a subscriber count is a whole number")
            }
            return count > 0 ? .subscribers(Int(count)) : nil
        }
    }
}

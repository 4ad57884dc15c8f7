import Formats
import JSON
import Signals
import Text

/// One stay in a hosted room, over one Socket Ingest connection.
package struct RelaySession {
    package enum Action: Equatable {
        case send(JSONObject)
        case seat(Signal)
        case unseat(UserID)
        case publish(Signal)
        /// Something from the hosted room was of no use.
        case refuse(String)
        /// A signal was not sent to the hosted room, for being over the rate.
        case shed
        case ping
        case end(RelayFailure)
    }

    /// Goes with all that a relay publishes as the socket to except, so that no leader sends it back, and it begins
    /// every relay's participant id, so that none mistakes another for a user while leadership changes hands.
    package static let mark = "gangway-relay"
    package static let participantLimit = 10_000

    package static let opening: [JSONObject] = [
        ["event": "start"],
        ["event": "subscribe", "topic": VideoSDKFormat.reactionTopic],
        ["event": "subscribe", "topic": VideoSDKFormat.locationTopic],
    ]
    package static let closing: JSONObject = ["event": "stop"]

    private let settings: RelaySettings
    private var participants: [UserID: RateLimit] = [:]
    /// One a kind, so that a storm of likes leaves room for reactions and positions.
    private var allowances: [Signal.Kind: RateLimit] = [:]

    package init(_ settings: RelaySettings) { self.settings = settings }

    package mutating func received(_ text: Bytes, at now: Seconds) -> [Action] {
        do throws(Refusal) {
            switch IngestFrame(text, maxDepth: settings.limits.jsonDepth) {
            case nil: throw Refusal("a frame is malformed")
            case .other: return []
            case .ended(let reason): return [.end(RelayFailure("the meeting ended", quoting: reason))]
            case .error(let words): throw Refusal(RelayFailure("the service reports an error", quoting: words).reason)
            case .left(let id):
                guard let user = UserID(id), participants.removeValue(forKey: user) != nil else { return [] }
                return [.unseat(user)]
            case .joined(let id, let name):
                guard !isRelay(id: id, name: name) else { return [] }
                try checkSize(of: text)
                guard let user = UserID(id) else { throw Refusal(UserID.rule) }
                return try meet(user, name: name)
            case .message(let message):
                guard !isRelay(id: message.senderID, name: message.senderName) else { return [] }
                try checkSize(of: text)
                return try received(message, at: now)
            }
        } catch {
            return [.refuse(error.description)]
        }
    }

    /// A signal of the gateway's room, as the hub tells it.
    package mutating func heard(_ signal: Signal, except: String?, at now: Seconds) -> [Action] {
        // A position that a gateway restores to the broker has lost its mark.
        let isRestored =
            signal.kind == .location && signal.via == Door.videosdk.rawValue && participants[signal.user] != nil
        guard except != Self.mark, !isRestored, let message = VideoSDKFormat.message(for: signal, likes: settings.likes)
        else { return [] }
        guard allowances[signal.kind, default: RateLimit(perSecond: settings.rate)].admits(at: now) else {
            return [.shed]
        }
        return [.send(["event": "message", "topic": message.topic, "data": message.message])]
    }

    /// To be asked once every ping interval.
    package func checked(afterSilence silence: Seconds) -> Action {
        silence < 2 * settings.pingInterval ? .ping : .end(RelayFailure("the socket does not answer pings"))
    }

    private mutating func received(_ message: PubSubMessage, at now: Seconds) throws(Refusal) -> [Action] {
        guard let id = message.senderID else { throw Refusal("a message has no senderId") }
        guard let user = UserID(id) else { throw Refusal(UserID.rule) }
        guard let signal = try VideoSDKFormat.signal(from: message, user: user, likes: settings.likes) else {
            return []
        }
        let seating = try meet(user, name: message.senderName)
        guard participants[user]?.admits(at: now) == true else {
            throw Refusal("a participant sends more than limits.messages_per_second")
        }
        return seating + [.publish(signal)]
    }

    private mutating func meet(_ user: UserID, name: String?) throws(Refusal) -> [Action] {
        guard participants[user] == nil else { return [] }
        guard participants.count < Self.participantLimit else {
            throw Refusal("there are \(Self.participantLimit) participants already")
        }
        participants[user] = RateLimit(perSecond: settings.limits.messagesPerSecond)
        return [.seat(Signal(.presence(online: true), user: user, name: name, via: Door.videosdk.rawValue))]
    }

    /// The name counts too, in case the service gives us another id than the one we asked for.
    private func isRelay(id: String?, name: String?) -> Bool {
        id?.begins(with: Self.mark) == true || name?.isExactly(settings.name) == true
    }

    private func checkSize(of text: Bytes) throws(Refusal) {
        guard text.count > settings.limits.payloadSize else { return }
        throw Refusal("a frame is over \(settings.limits.payloadSize) bytes (limits.payload_size)")
    }
}

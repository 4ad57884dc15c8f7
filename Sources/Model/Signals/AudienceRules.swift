import Text
import Time

/// What holds in a room for every door and for devices alike.
package struct AudienceRules: Equatable, Sendable {
    /// If so, the room is there only while its settings are retained.
    package var isManaged = false
    package var keepsTotals = false
    /// The most likes and reactions a second that each app is sent.
    package var crowdRate: Int?
    /// If so, the events that tell of zones are the gateway's alone.
    package var hasZones = false
    /// How long a user who went without a goodbye stays a member.
    package var grace: Seconds = 0
    /// How long it is known when a user was last seen.
    package var remember: Seconds = 0
    /// Nil if any reaction may pass.
    package var allowed: EmojiList?
    /// Likes and reactions a second.
    package var perUser: Int?
    /// The same for all apps at one address together.
    package var perAddress: Int?
    package var location = LocationRules()
    /// How long its fixes are recorded.
    package var tracks: Seconds = 0

    package init() {}

    /// A guest can take a new id at any time, so `perUser` alone would not hold them.
    package var perAddressOfGuests: Int? { perAddress ?? perUser.map { $0 * 100 } }
    package var countsViewers: Bool { keepsTotals || isManaged }

    package var limitsReactions: Bool { allowed != nil || perUser != nil || perAddress != nil }

    package func timeLeft(toRemember time: Timestamp, at now: Timestamp) -> Seconds {
        remember - max(now.seconds - time.seconds, 0)
    }

    /// A like counts whatever emoji it has, but one that is not among the room's reactions is shown to nobody.
    package func removeUnlistedEmoji(from signal: inout Signal) {
        guard let allowed, signal.kind == .like || signal.kind == .reaction else { return }
        // Apps get its other fields beside its own.
        signal.changeData { $0.key.lowercased() == "emoji" ? nil : $0 }
        if case .like(let emoji?) = signal.body, allowed.entry(for: emoji) == nil { signal.body = .like() }
    }
}

/// Emoji, each of which stands for itself with any variation selector and in any skin tone.
package struct EmojiList: Equatable, Sendable {
    private let byBase: [ExactText: String]

    package init(_ emoji: [String]) {
        byBase = Dictionary(emoji.map { (Self.base(of: $0), $0) }) { first, _ in first }
    }

    /// As it is listed, if it is.
    package func entry(for emoji: String) -> String? { byBase[Self.base(of: emoji)] }

    private static func base(of emoji: String) -> ExactText {
        var base = ""
        for scalar in emoji.unicodeScalars {
            switch scalar.value {
            case 0xFE0E, 0xFE0F, 0x1F3FB...0x1F3FF: break
            default: base.unicodeScalars.append(scalar)
            }
        }
        return ExactText(base)
    }
}

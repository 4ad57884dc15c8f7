import Config
import Signals
import Text
import Time

/// What a room's entry in bridge.yml, or a managed room's settings, say of its `AudienceRules`. Nil is what they leave out.
package struct AudienceTerms {
    private let keepsTotals: Bool?
    private let crowdRate: Int?
    private var grace: Seconds?
    private var remember: Seconds?
    private var allowed: EmojiList?
    private var perUser: Int?
    private var perAddress: Int?
    private var keepsPositions: Bool?
    private var maxSpeed: Double?
    private var maxAccuracy: Double?

    /// In a room's settings, `null` is the same as leaving a key out.
    package init(_ room: Section, isSettings: Bool = false) {
        crowdRate = room.live.section("crowd") { crowd in
            isSettings
                ? crowd.live.value("rate", .integer(1...10_000)) : crowd.live.require("rate", .integer(1...10_000))
        }
        keepsTotals = room.live.value("totals", .boolean)
        room.live.group("presence") { section in
            grace = section.live.value("grace", .duration(0...600))
            remember = section.live.value("remember", .duration(0...31_622_400))
        }
        room.live.group("location") { section in
            keepsPositions = section.live.value("keep", .boolean)
            maxSpeed = section.live.value("max_speed", .number(1...100_000, of: "metres a second"))
            maxAccuracy = section.live.value("max_accuracy", .number(1...1_000_000, of: "metres"))
        }
        room.live.group("reactions") { section in
            allowed = section.live.value("allow", .list(of: .emoji)).map(EmojiList.init)
            perUser = section.live.value("per_user", .integer(1...10_000))
            perAddress = section.live.value("per_address", .integer(1...1_000_000))
        }
    }

    package func laid(over base: AudienceRules) -> AudienceRules {
        var rules = base
        rules.keepsTotals = keepsTotals ?? base.keepsTotals
        rules.crowdRate = crowdRate ?? base.crowdRate
        rules.grace = grace ?? base.grace
        rules.remember = remember ?? base.remember
        rules.allowed = allowed ?? base.allowed
        rules.perUser = perUser ?? base.perUser
        rules.perAddress = perAddress ?? base.perAddress
        rules.location.keeps = keepsPositions ?? base.location.keeps
        rules.location.maxSpeed = maxSpeed ?? base.location.maxSpeed
        rules.location.maxAccuracy = maxAccuracy ?? base.location.maxAccuracy
        return rules
    }
}

/// The same for one door of the room.
package struct DoorTerms {
    package let isOpen: Bool?
    package let admitsSignedIn: Bool?
    private let send: Set<Signal.Kind>?
    private let receive: Set<Signal.Kind>?

    /// `withEntrance` reads `open` and `signed_in` too.
    package init(_ door: Section, withEntrance: Bool) {
        send = door.live.value("send", .signals)
        receive = door.live.value("receive", .signals)
        isOpen = withEntrance ? door.live.value("open", .boolean) : nil
        admitsSignedIn = withEntrance ? door.live.value("signed_in", .boolean) : nil
    }

    package func laid(over base: SignalPolicy) -> SignalPolicy {
        var policy = base
        policy.send = send ?? base.send
        policy.receive = receive ?? base.receive
        return policy
    }
}

extension ValueType<String> {
    fileprivate static var emoji: Self {
        .scalar(.text, "an emoji, or another reaction of up to 64 bytes with no comma or space") { text in
            // Several in one item would match nothing.
            let emoji = text.trimmed
            return (1...64).contains(emoji.utf8.count) && !emoji.utf8.contains { $0 == "," || $0.isSpace } ? emoji : nil
        }
    }
}

extension ValueType<Double> {
    fileprivate static func number(_ range: ClosedRange<Double>, of unit: String) -> Self {
        .scalar(.number, "a number of \(unit) from \(Int(range.lowerBound)) to \(Int(range.upperBound))") {
            Double($0.trimmed).flatMap { range.contains($0) ? $0 : nil }
        }
    }
}

import Signals
import Text

/// The topic of an input or output: an MQTT filter whose levels may also be, or hold, a placeholder.
package struct TopicPattern: Equatable, Sendable, CustomStringConvertible {
    package typealias Placeholder = NameTemplate.Placeholder

    /// What stands for each placeholder.
    typealias Captures = [Placeholder: String]

    private enum Level: Equatable {
        case literal(String)
        case one(prefix: String = "", Placeholder? = nil, suffix: String = "")
        /// `#`, or `{user...}` for a name that may hold slashes.
        case many(Placeholder?)

        var isMany: Bool { if case .many = self { true } else { false } }
    }

    package let description: String
    private let levels: [Level]
    /// What to subscribe to.
    let filter: String

    /// Nil if a wildcard or a brace is out of place.
    package init?(_ text: String) {
        let parts = text.fields(separatedBy: "/")
        self.init(text, parts.compactMap(Self.level))
        guard levels.count == parts.count, !parts.dropLast().contains("#"), levels.count(where: \.isMany) <= 1 else {
            return nil
        }
    }

    private init(_ description: String, _ levels: [Level]) {
        self.description = description
        self.levels = levels
        let fixed = levels.prefix { !$0.isMany }.map { if case .literal(let text) = $0 { text } else { "+" } }
        filter = (fixed + (fixed.count < levels.count ? ["#"] : [])).joined(separator: "/")
    }

    private static func level(_ text: String) -> Level? {
        if text == "+" { return .one() }
        if text == "#" || text == "{user...}" { return .many(text == "#" ? nil : .user) }
        let template = NameTemplate(text, among: [.room, .user, .signal, .device, .field])
        guard !template.hasStrayBraces, template.placeholders.count <= 1, !text.contains(byte: "+"),
            !text.contains(byte: "#")
        else { return nil }
        guard let placeholder = template.placeholders.first else { return .literal(text) }
        return .one(prefix: template.prefix, placeholder, suffix: template.suffix)
    }

    /// Every topic that a template could give, where a level may hold several placeholders.
    package init(covering template: String) {
        let parts = template.fields(separatedBy: "/").map { NameTemplate($0, among: OutputTopic.placeholders) }
        let levels: [Level] = parts.map { level in
            level.placeholders.isEmpty ? .literal(level.description) : .one(prefix: level.prefix, suffix: level.suffix)
        }
        self.init(template, levels)
    }

    package func mentions(_ placeholder: Placeholder) -> Bool {
        levels.contains { if case .one(_, placeholder, _) = $0 { true } else { $0 == .many(placeholder) } }
    }

    /// Whether its topics may begin with anything.
    var startsWithWildcard: Bool { filter.begins(with: "+") || filter == "#" }

    /// Nil if the topic does not fit.
    func match(_ topic: String) -> Captures? {
        var rest = topic.fields(separatedBy: "/")[...]
        var captures: Captures = [:]
        for (index, level) in levels.enumerated() {
            switch level {
            case .literal(let text): guard rest.popFirst()?.isExactly(text) == true else { return nil }
            case .one(let prefix, let placeholder, let suffix):
                guard let text = rest.popFirst()?.removing(prefix: prefix)?.removing(suffix: suffix) else { return nil }
                if let placeholder { captures[placeholder] = text }
            case .many(let placeholder):
                let taken = rest.dropLast(levels.count - index - 1)
                rest = rest.dropFirst(taken.count)
                guard let placeholder else { continue }
                guard !taken.isEmpty else { return nil }
                captures[placeholder] = taken.joined(separator: "/")
            }
        }
        return rest.isEmpty ? captures : nil
    }

    /// Whether some topic fits both.
    package func overlaps(_ other: TopicPattern) -> Bool { Self.overlap(levels[...], other.levels[...]) }

    private static func overlap(_ left: ArraySlice<Level>, _ right: ArraySlice<Level>) -> Bool {
        if left.first?.isMany == true {
            return overlap(left.dropFirst(), right) || !right.isEmpty && overlap(left, right.dropFirst())
        }
        if right.first?.isMany == true { return overlap(right, left) }
        guard let first = left.first, let second = right.first else { return left.isEmpty && right.isEmpty }
        return canMeet(first, second) && overlap(left.dropFirst(), right.dropFirst())
    }

    private static func canMeet(_ left: Level, _ right: Level) -> Bool {
        switch (left, right) {
        case (.literal(let one), .literal(let other)): one.isExactly(other)
        case (.literal(let text), .one(let prefix, _, let suffix)),
            (.one(let prefix, _, let suffix), .literal(let text)):
            text.removing(prefix: prefix)?.ends(with: suffix) == true
        case (.one(let start, _, let end), .one(let prefix, _, let suffix)):
            (start.begins(with: prefix) || prefix.begins(with: start))
                && (end.ends(with: suffix) || suffix.ends(with: end))
        case (.many, _), (_, .many): true
        }
    }
}

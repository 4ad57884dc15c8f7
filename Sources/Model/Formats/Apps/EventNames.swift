import Text

/// What a room's apps call the events of one door.
package struct EventNames: Equatable, Sendable {
    /// By the usual name.
    private let renamed: [String: String]

    package init(_ renamed: [String: String] = [:]) { self.renamed = renamed }

    package subscript(usual: String) -> String { renamed.isEmpty ? usual : renamed[usual] ?? usual }

    package func renames(_ usual: String) -> Bool { renamed[usual] != nil }

    /// Which of these an app means by a name.
    package func meaning(of name: String, among usual: [String]) -> String? { usual.first { self[$0].isExactly(name) } }
}

/// A key that the configuration may hold.
package struct KnownKey: Equatable, Sendable {
    package indirect enum Shape: Equatable, Sendable {
        case text, boolean, number, duration, size, path
        /// Text, or `{ file: PATH }`.
        case secret
        case integer(ClosedRange<Int>)
        case choice([String])
        /// A single value may stand for a list of one.
        case list(Shape)
        /// A mapping from any keys to this.
        case table(Shape)
        /// A single value may stand for a section that holds only the `shorthand` key.
        case section(shorthand: String? = nil)
    }

    /// What a running gateway does with a new value.
    package enum Reload: Equatable, Sendable {
        case live
        case needsRestart
        /// It is taken, unless a change to this other key waits for a restart.
        case waitsWith(String)
    }

    /// From the top of the file. `[]` stands for any item of a list, and `*` for any name.
    package let path: [String]
    package let shape: Shape
    package let isRequired: Bool
    package let reload: Reload
}

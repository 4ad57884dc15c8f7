/// How much a gateway holds of the rooms that it hears.
package struct PresenceLimits: Equatable, Sendable {
    /// Rooms and presence channels that have a member or a position.
    package var rooms = 100_000
    /// Claims to be present, in all rooms together.
    package var members = 1_000_000
    /// In all rooms together.
    package var positions = 1_000_000
    /// Users of whom it is known when they were last seen.
    package var seen = 100_000
    /// Those that are made at run time, in all rooms together.
    package var zones = 100_000
    /// Bytes of names, `info` and `data` in all claims, and in all positions, beyond a few for each.
    package var memberData = 256 << 20
    package var positionData = 256 << 20
    /// Positions and device claims of one user, in all rooms together.
    package var topicsPerUser = 10_000
    /// Event ids remembered for dropping repeats.
    package var eventIDs = 1_000_000

    package init() {}
}

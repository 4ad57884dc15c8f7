import Config
import Net

/// The file's `tracks`.
package struct RecorderSettings: Equatable, Sendable {
    package let path: String
    /// For health and metrics.
    let listener: ListenerSettings?

    /// It `isWanted` once a room has `tracks`.
    package static func read(from file: Section, isWanted: Bool, addresses: inout ListenAddresses) -> RecorderSettings?
    {
        let settings = file.live.section("tracks") { section -> RecorderSettings? in
            let listener = addresses.listener(section, section.live.value("listen", .listenURL), key: "listen")
            return section.live.require("path", .folder).map { RecorderSettings(path: $0, listener: listener) }
        }
        if isWanted, !file.has("tracks") {
            file.complain(
                about: "tracks", "is missing, and a room keeps tracks",
                "Say where, as in 'tracks: { path: /var/lib/gangway/tracks }'.")
        }
        return settings
    }
}

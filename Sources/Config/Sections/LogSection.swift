import Telemetry

extension Log.Settings {
    mutating func read(_ section: Section) {
        section.set(&level, "level", .choice)
        section.set(&format, "format", .choice)
    }
}

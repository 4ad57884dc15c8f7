import Config
import Gateway
import JSON
import Rooms
import Signals
import Text

extension Target {
    static let settings = Target(
        "settings",
        seeds: [
            #"{"totals":true,"crowd":{"rate":20},"presence":{"grace":"15s"},"until":"2031-01-01T00:00:00Z","data":[{}]}"#,
            #"{"reactions":{"allow":["❤️","${X}"],"per_user":5},"http":{"open":true,"send":["like"]},"pusher":null}"#,
        ]
    ) { (bytes: Bytes) in
        if let event = try? Announcement(name: "poll", payload: bytes, limits: AppLimits()) {
            expect(
                try? Announcement(name: "poll", payload: event.data.encoded(), limits: AppLimits().withEnvelope),
                is: event)
        }
        let yaml = Bytes("http: {}\nrooms: { '{room}': { managed: true, http: {} } }")
        guard let rules = try? ConfigFile(yaml, path: "bridge.yml", environment: [:]).settings.roomRules else {
            return expect(false, "the file was refused")
        }
        do throws(Refusal) {
            let settings = try RoomSettings(bytes, under: rules)
            expect(try? RoomSettings(settings.fields.encoded(), under: rules), is: settings)
        } catch {
            expect(!error.description.isEmpty, "settings were refused without a reason")
        }
    }
}

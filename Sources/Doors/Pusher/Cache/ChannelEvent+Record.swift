import Signals
import Text

// A cached event is retained as its name on one line and then its data. JSON would change the data's bytes, and
// could make it six times as long.
extension ChannelEvent {
    var record: Bytes { Bytes(name.percentEncoded { $0 == "%" || $0 == "\n" } + "\n" + data) }

    init(record: Bytes, on channel: ChannelName) throws(Refusal) {
        guard let (line, data) = record.text?.cut(at: "\n"), let name = line.percentDecoded else {
            throw Refusal("it must be UTF-8 text: the event's name, a line feed, and the data")
        }
        try self.init(channel: channel, name: name, data: data)
    }
}

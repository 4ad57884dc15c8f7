import Crypto
import Text

/// A backend's word that one socket may enter one private or presence channel, or sign in as one user.
struct SocketSignature {
    private let signedText: Bytes

    /// `channelData` is signed whenever it is given, even empty or for a private channel.
    init(socket: String, channel: ChannelName, channelData: String?) {
        signedText = Bytes("\(socket):\(channel)" + (channelData.map { ":" + $0 } ?? ""))
    }

    init(socket: String, userData: String) { signedText = Bytes("\(socket)::user::\(userData)") }

    func auth(for app: PusherSettings) -> String { app.key + ":" + app.secret.sign(signedText).hex }

    func matches(_ auth: String, for app: PusherSettings) -> Bool {
        constantTimeEqual(Bytes(self.auth(for: app)), Bytes(auth))
    }
}

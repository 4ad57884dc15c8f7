import Crypto
import Doors
import Signals
import Text

/// A backend's word that one socket may enter one private or presence channel, or sign in as one user.
struct SocketSignature {
    private var signedText: Bytes

    /// `channelData` is signed whenever it is given, even empty or for a private channel.
    init(socket: String, channel: ChannelName, channelData: String?) {
        signedText = Bytes("\(socket):\(channel)" + (channelData.map { ":" + $0 } ?? ""))
    }

    init(socket: String, userData: String) { signedText = Bytes("\(socket)::user::\(userData)") }

    /// What the guest routes sign instead, so that a guest can never pass for someone whom the backend knows.
    var forGuest: SocketSignature {
        var signature = self
        signature.signedText = Bytes("guest:") + signedText
        return signature
    }

    func auth(for app: PusherSettings) -> String { auth(key: app.key, secret: app.signingSecret) }

    /// The app's secret that has made `auth`, if any.
    func signer(of auth: String, for app: PusherSettings, from caller: Caller) throws(PusherError) -> Secret? {
        do {
            return try caller.secret(among: app.secrets) {
                constantTimeEqual(Bytes(self.auth(key: app.key, secret: $0)), Bytes(auth))
            }
        } catch {
            throw PusherError(error.description)
        }
    }

    private func auth(key: String, secret: Secret) -> String { key + ":" + secret.sign(signedText).hex }
}

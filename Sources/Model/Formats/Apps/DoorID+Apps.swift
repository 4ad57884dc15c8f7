import Signals

extension DoorID {
    package static let pusher = DoorID("pusher")
    package static let socketio = DoorID("socketio")
    package static let videosdk = DoorID("videosdk")
}

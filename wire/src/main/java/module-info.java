/** What Weir's own exporters and its command share in order to talk over a network. Not API. */
module io.weir.wire {
  requires transitive io.weir.spi;
  requires static com.google.gson;
  requires static org.jspecify;

  exports io.weir.wire;
  exports io.weir.wire.history;
  exports io.weir.wire.http;
}

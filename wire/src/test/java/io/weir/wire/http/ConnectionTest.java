package io.weir.wire.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which clients count as local, and so may see ids. */
class ConnectionTest {
  @ParameterizedTest
  @CsvSource({
    "127.0.0.1, localhost:9464",
    "127.0.0.1, LOCALHOST",
    "127.0.0.1, weir.localhost:80",
    "127.0.0.1, 127.0.1.1:9464",
    "127.0.0.1, 0.0.0.0:9464",
    "::1, [::1]:9464",
    "::1, [0:0:0:0:0:0:0:1]:9464",
    "::1, [::]:9464"
  })
  void clientThatCallsLoopbackIsLocal(String from, String host) throws IOException {
    assertThat(isLocal(from, "1.1", "Host: " + host)).isTrue();
  }

  @ParameterizedTest
  @ValueSource(strings = {"192.0.2.1", "127.0.0.6", "::6"})
  void otherMachineAndIstiosProxyAreNot(String from) throws IOException {
    assertThat(isLocal(from, "1.1", "Host: localhost")).isFalse();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Forwarded: for=192.0.2.1",
        "Via: 1.1 proxy",
        "X-Forwarded-For: 192.0.2.1",
        "x-forwarded-proto: http",
        "X-Real-IP: 192.0.2.1",
        "x-envoy-attempt-count: 1",
        "l5d-client-id: default",
        "Host: 10.0.0.5:9464",
        "Host: node-1:9464",
        "Host: localhost.example.com",
        "Host: 127.0.0.1.example.com"
      })
  void forwardedRequestIsNot(String header) throws IOException {
    assertThat(isLocal("127.0.0.1", "1.1", header)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"Host: 127.0.0.1:9464", "Host: localhost:9464"})
  void nginxWithItsDefaultsIsNot(String header) throws IOException {
    assertThat(isLocal("127.0.0.1", "1.0", header)).isFalse();
  }

  /** Answers over a loopback socket, which claims that its client has this address. */
  private static boolean isLocal(String from, String version, String header) throws IOException {
    InetAddress claimed = InetAddress.getByName(from);
    try (var server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket served =
            new Socket(server.getInetAddress(), server.getLocalPort()) {
              @Override
              public InetAddress getInetAddress() {
                return claimed;
              }
            };
        Socket client = server.accept()) {
      String head = "GET / HTTP/" + version + "\r\n" + header + "\r\n\r\n";
      client.getOutputStream().write(head.getBytes(UTF_8));
      client.shutdownOutput();
      new Connection(served)
          .serve(new Guard(null, null), it -> Response.text(Response.OK, "local=" + it.isLocal()));
      String answer = new String(client.getInputStream().readAllBytes(), UTF_8);
      assertThat(answer).contains("local=");
      return answer.contains("local=true");
    }
  }
}

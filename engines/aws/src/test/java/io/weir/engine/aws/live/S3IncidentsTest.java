package io.weir.engine.aws.live;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.weir.engine.aws.S3Meter;
import io.weir.spi.Direction;
import io.weir.spi.Fault;
import io.weir.spi.Labels;
import io.weir.spi.Metrics;
import io.weir.testing.Ports;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import software.amazon.awssdk.core.async.AsyncResponseTransformer;
import software.amazon.awssdk.services.s3.S3AsyncClient;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.presignedurl.model.PresignedUrlDownloadRequest;

/** What an agent finds with the real SDK, and whom it blames. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class S3IncidentsTest extends StagedStores {
  private static final String CRC32_OF_OBJECT = "pzjqHA==";
  private static final String MD5_OF_OBJECT = "b6d81b360a5672d80c27430f39153e2c";

  @Test
  void storeThatIsDownFailsEveryAttempt() throws IOException {
    URI store = URI.create("http://127.0.0.1:" + Ports.free());

    assertThatThrownBy(() -> blocking(store).getObject(GET));

    assertThat(readings.outcomes(Fault.PEER)).containsOnlyKeys("remote_disconnect");
    assertThat(headlines()).containsExactly("failing " + store.getAuthority());
  }

  @Test
  void slowOneOfTwoStoresOnAHostIsNamed() throws IOException {
    URI fast =
        store(
            request -> {
              clock.addAndGet(1_000_000);
              sendObject(request);
            });
    URI slow =
        store(
            request -> {
              clock.addAndGet(200_000_000);
              sendObject(request);
            });
    for (S3Client s3 : List.of(blocking(fast), blocking(slow))) {
      for (int i = 0; i < 6; i++) {
        s3.getObjectAsBytes(GET);
      }
    }

    assertThat(headlines()).containsExactly("slow_peer " + slow.getAuthority());
  }

  @Test
  void presignedDownloadCountsItsBytes() throws IOException {
    URI store = store(StagedStores::sendObject);
    var url = store.resolve("/test/k?X-Amz-Signature=secret").toURL();

    reactive(store)
        .presignedUrlExtension()
        .getObject(
            PresignedUrlDownloadRequest.builder().presignedUrl(url).build(),
            AsyncResponseTransformer.toBytes())
        .join();

    readings.awaitEnded(1);
    assertThat(readings.bytes(Direction.RX)).isEqualTo(OBJECT.length);
    assertThat(telemetry.snapshot().transfers().get(0).id()).hasValue("PresignedUrlDownload");
  }

  @ParameterizedTest
  @CsvSource({
    "false, false, sha1, AAAAAAAAAAAAAAAAAAAAAAAAAAA=",
    "true, false, sha1, AAAAAAAAAAAAAAAAAAAAAAAAAAA=",
    "false, true, sha1, AAAAAAAAAAAAAAAAAAAAAAAAAAA=",
    "true, true, sha1, AAAAAAAAAAAAAAAAAAAAAAAAAAA=",
    "false, true, md5, 00000000000000000000000000000000",
    "true, true, md5, 00000000000000000000000000000000",
    "false, false, md5, 00000000000000000000000000000000",
    "true, false, md5, 00000000000000000000000000000000",
    "false, true, md5, " + MD5_OF_OBJECT,
    "true, true, md5, " + MD5_OF_OBJECT,
    "false, true, crc32, AAAAAA==",
    "true, true, crc32c, AAAAAA==",
    "false, true, crc32, " + CRC32_OF_OBJECT,
    "true, true, crc32, " + CRC32_OF_OBJECT
  })
  void downloadFailsExactlyWhenItsChecksumDoes(
      boolean async, boolean streams, String algorithm, String checksum) throws IOException {
    URI store =
        store(
            request -> {
              if (!algorithm.equals("md5")) {
                request.getResponseHeaders().add("x-amz-checksum-" + algorithm, checksum);
                sendObject(request);
                return;
              }
              try (request) {
                request.getResponseHeaders().add("x-amz-transfer-encoding", "append-md5");
                request.sendResponseHeaders(200, OBJECT.length + 16);
                request.getResponseBody().write(OBJECT);
                request.getResponseBody().write(HexFormat.of().parseHex(checksum));
              }
            });
    S3Client blocking = blocking(store);
    S3AsyncClient reactive = reactive(store);

    Throwable thrown =
        catchThrowable(
            () -> {
              if (streams) {
                try (InputStream body =
                    async
                        ? reactive
                            .getObject(GET, AsyncResponseTransformer.toBlockingInputStream())
                            .get(1, MINUTES)
                        : blocking.getObject(GET)) {
                  body.readAllBytes();
                }
              } else if (async) {
                reactive.getObject(GET, AsyncResponseTransformer.toBytes()).join();
              } else {
                blocking.getObjectAsBytes(GET);
              }
            });

    boolean isRight = Set.of(CRC32_OF_OBJECT, MD5_OF_OBJECT).contains(checksum);
    assertThat(thrown == null).as("%s", thrown).isEqualTo(isRight);
    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_IN_FLIGHT) == 0);
    assertThat(readings.failures().keySet()).isEqualTo(isRight ? Set.of() : Set.of("mismatch"));
    assertThat(readings.sum(Metrics.PEER_REQUESTS)).isEqualTo(isRight ? 1 : 0);
    assertThat(headlines())
        .isEqualTo(isRight ? List.of() : List.of("failing " + store.getAuthority()));
  }

  @Test
  void classifierMakesAnAbsentKeyAFailure() throws IOException {
    meter = meter.withServerErrors(status -> status == 404 || S3Meter.isServerError(status));
    URI store =
        store(
            request -> {
              request.sendResponseHeaders(404, -1);
              request.close();
            });

    assertThatThrownBy(() -> blocking(store).getObject(GET));

    assertThat(headlines()).containsExactly("failing " + store.getAuthority());
    assertThat(
            telemetry
                .snapshot()
                .sum(Metrics.CALL_FAILURES, Labels.of(Labels.OPERATION, "GetObject")))
        .isOne();
  }
}

package io.weir.engine.aws.live;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.weir.spi.Direction;
import io.weir.spi.Fault;
import io.weir.spi.Metrics;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import software.amazon.awssdk.core.async.AsyncResponseTransformer;
import software.amazon.awssdk.core.interceptor.Context;
import software.amazon.awssdk.core.interceptor.ExecutionAttributes;
import software.amazon.awssdk.core.interceptor.ExecutionInterceptor;
import software.amazon.awssdk.metrics.MetricCollection;
import software.amazon.awssdk.metrics.MetricPublisher;
import software.amazon.awssdk.services.s3.S3Client;

/** The meter as a plugin and as an interceptor, beside what the application has added itself. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class S3PluginTest extends StagedStores {
  private S3Client intercepted(URI store, ExecutionInterceptor interceptor) {
    return open(
        builder(store).overrideConfiguration(c -> c.addExecutionInterceptor(interceptor)).build());
  }

  private S3Client withoutPlugin(URI store) {
    return open(
        Clients.of(S3Client.builder(), store)
            .overrideConfiguration(c -> c.addExecutionInterceptor(meter))
            .build());
  }

  @Test
  void pluginKeepsTheApplicationsInterceptorsAndPublishers() throws IOException {
    List<String> heard = new CopyOnWriteArrayList<>();
    class Own implements ExecutionInterceptor, MetricPublisher {
      @Override
      public void afterExecution(Context.AfterExecution context, ExecutionAttributes attributes) {
        heard.add("intercepted");
      }

      @Override
      public void publish(MetricCollection call) {
        heard.add("published");
      }

      @Override
      public void close() {}
    }
    var own = new Own();

    open(builder(store(StagedStores::sendObject))
            .overrideConfiguration(c -> c.addExecutionInterceptor(own).addMetricPublisher(own))
            .build())
        .getObjectAsBytes(GET);

    assertThat(heard).containsExactly("intercepted", "published");
    assertThat(readings.sum(Metrics.PEER_REQUESTS)).isOne();
  }

  @Test
  void meterThatIsAddedBothWaysCountsOnce() throws IOException {
    intercepted(store(StagedStores::sendObject), meter).getObjectAsBytes(GET);

    assertThat(readings.outcomes(Fault.NONE)).isEmpty();
    assertThat(readings.sum(Metrics.PEER_REQUESTS)).isOne();
    assertThat(readings.bytes(Direction.RX)).isEqualTo(OBJECT.length);
  }

  @Test
  void requestThatTheApplicationsInterceptorRefusesIsNoFailureOfTheStore() throws IOException {
    S3Client s3 =
        intercepted(
            store(StagedStores::sendObject),
            new ExecutionInterceptor() {
              @Override
              public void beforeTransmission(
                  Context.BeforeTransmission context, ExecutionAttributes attributes) {
                throw new UnsupportedOperationException("Over the tenant's quota");
              }
            });

    assertThatThrownBy(() -> s3.getObject(GET)).hasMessageContaining("quota");

    assertThat(readings.outcomes(Fault.PEER)).isEmpty();
    assertThat(readings.outcomes(Fault.SELF)).containsOnlyKeys("invalid_param");
    assertThat(readings.sum(Metrics.PEER_IN_FLIGHT)).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void interceptorEndsAStreamThatHasAChecksumAtItsLastByte(boolean async) throws Exception {
    URI store =
        store(
            request -> {
              request.getResponseHeaders().add("x-amz-checksum-crc32", "pzjqHA==");
              sendObject(request);
            });
    InputStream body =
        async
            ? open(Clients.asynchronous(store)
                    .overrideConfiguration(c -> c.addExecutionInterceptor(meter))
                    .build())
                .getObject(GET, AsyncResponseTransformer.toBlockingInputStream())
                .get(1, MINUTES)
            : withoutPlugin(store).getObject(GET);

    open(body).readNBytes(OBJECT.length);

    await().atMost(1, MINUTES).until(() -> readings.sum(Metrics.PEER_REQUESTS) == 1);
    assertThat(readings.bytes(Direction.RX)).isEqualTo(OBJECT.length);
  }

  @Test
  void interceptorBlamesATimeoutOnTheStoreThoughTheSdkKeepsNoMetrics() throws IOException {
    withoutPlugin(store(StagedStores::sendObject)).getObjectAsBytes(GET); // This loads the SDK.
    S3Client s3 = withoutPlugin(store(request -> {}));
    var limited =
        GET.copy(r -> r.overrideConfiguration(c -> c.apiCallTimeout(Duration.ofSeconds(2))));

    assertThatThrownBy(() -> s3.getObject(limited)).hasMessageContaining("did not complete");

    assertThat(readings.outcomes(Fault.PEER)).containsOnlyKeys("timeout");
  }
}

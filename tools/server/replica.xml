<clickhouse>
    <zookeeper>
        <node>
            <host>127.0.0.1</host>
            <port from_env="KEEPER_PORT"/>
        </node>
        <session_timeout_ms>3000</session_timeout_ms>
        <!-- Every embedded server has the same UUID, so each needs a path of its own. -->
        <sessions_path from_env="KEEPER_SESSIONS_PATH"/>
    </zookeeper>
    <macros>
        <replica from_env="REPLICA_NAME"/>
    </macros>
    <!-- There is no interserver listener, and an attempt to fetch a part crashes the process. -->
    <background_fetches_pool_size>0</background_fetches_pool_size>
    <!-- DROP … SYNC would otherwise wait 30 s after it has hit an expired session. -->
    <database_catalog_drop_error_cooldown_sec>1</database_catalog_drop_error_cooldown_sec>
    <merge_tree>
        <!-- Every replica would otherwise be assigned merges of parts that it does not have. -->
        <max_replicated_merges_in_queue>0</max_replicated_merges_in_queue>
        <!-- A kill leaves parts that ZooKeeper never got. In a nearly empty table they exceed the
             default ratio, and the replica would stay read-only instead of detaching them. -->
        <replicated_max_ratio_of_wrong_parts>1</replicated_max_ratio_of_wrong_parts>
    </merge_tree>
</clickhouse>

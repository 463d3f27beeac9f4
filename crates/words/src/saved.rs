//! What a job says of the files that it has written.

catalogue! {
    wrote(path) "Wrote {path}" "已写入 {path}";
    page(path) "The page to read or forward: {path}" "网页报告（可直接转发）：{path}";
    folder(folder, command) "Saved in {folder}. For another SLO: {command}" "结果保存在 {folder}。换一个 SLO 重新判定：{command}";
    manifests(files) "The best policy's manifests are in the same folder: {files}" "最优策略的配置文件在同一目录下：{files}";
    unadvised_manifests(files)
        "The best policy's manifests are in the same folder, though it is not what is recommended: {files}"
        "最优策略的配置文件在同一目录下，但并不建议采用：{files}";
    no_gke() "note: GKE gives memory in bytes, so gke.yaml needs --memory-bytes." "说明：GKE 的显存指标以字节计，生成 gke.yaml 需要指定 --memory-bytes。";
}
